# The size and shape of a CNF file with one clause a line: awk -f features.awk FILE
$1 == "p" { variables = $3; clauses = $4 }
$1 != "p" && $1 != "c" { literals += NF - 1; binary += (NF == 3) }
END {
    print "variables=" variables
    print "ratio=" clauses / variables
    print "width=" literals / clauses
    print "binary=" binary / clauses
}
