"""Problems as network inputs, and pictures for people."""
