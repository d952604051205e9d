"""RDDL files as syntax trees, through pyRDDLGym's grammar."""

import io
import threading
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from ply import lex, yacc

from selector.common import sources
from selector.common.errors import InputError
from selector.search.rddl.grammar import Grammar, Lexer, Mistake, UnexpectedToken

MAX_FILE_BYTES = 20_000_000
_PARSING = threading.Lock()  # a ply parser keeps its stacks on itself


@dataclass(frozen=True)
class ParsedFile:
    """A parsed file. The syntax tree has no positions, so messages find their line from the tokens."""

    path: str
    blocks: dict[str, dict[str, Any]]  # by kind and name
    words: list[tuple[str, int]]

    def error(self, message: str, *near: str) -> InputError:
        """An error at the last of the words `near`, each looked for after the one before."""
        remaining, line = iter(self.words), None
        for wanted in near:
            line = next((number for word, number in remaining if word == wanted), line)
        return InputError(f"{self.path}, line {line}: {message}" if line else f"{self.path}: {message}")

    def with_instance(self, name: str) -> "ParsedFile":
        """The same file without its other instances."""
        instances = self.blocks.get("instance", {})
        if name not in instances:
            raise self.error(f"there is no instance named {name}")
        return replace(self, blocks=self.blocks | {"instance": {name: instances[name]}})


@cache
def _parser() -> Any:
    return yacc.yacc(
        module=Grammar(), start="rddl_block", write_tables=False, debug=False, errorlog=yacc.NullLogger()
    )


def _tokens(text: str) -> list[Any]:
    lexer = Lexer()
    lexer.build(errorlog=lex.NullLogger())
    lexer.input(text)
    tokens = list(lexer())
    for sign, name, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        # `$top` is an object, even where a fluent has that name. `$f[...]` calls Python.
        if (sign.type, name.type) == ("DOLLAR_SIGN", "IDENT") and after.type != "LBRACK":
            sign.type, name.type, name.value = None, "ENUM_VAL", f"${name.value}"
    tokens = [token for token in tokens if token.type]
    for keyword, number in zip(tokens, tokens[2:], strict=False):
        if keyword.type == "DISCOUNT" and number.type == "INTEGER":
            number.type = "DOUBLE"  # the grammar insists on `1.0`
    return tokens


def read_text(file: sources.Source) -> str:
    """Bytes that are not UTF-8 pass in comments, and are a syntax error elsewhere."""
    content = file.read()
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{file}: an RDDL file may have {MAX_FILE_BYTES // 10**6} MB at most")
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace").read()


def parse(text: str, path: str) -> ParsedFile:
    try:
        with _PARSING:
            tokens = _tokens(text)
            stream = iter(tokens)
            blocks = _parser().parse(lexer=Lexer, tokenfunc=lambda: next(stream, None))
    except UnexpectedToken as error:
        raise InputError(_describe(path, text, error.args[0])) from None
    except Mistake as mistake:
        raise ParsedFile(path, {}, _words(tokens)).error(*mistake.args) from None
    except ValueError:
        raise InputError(f"{path}: a number has thousands of digits. Shorten it") from None
    except KeyError as missing:
        raise InputError(f"{path}: the domain has no {missing.args[0]} section. Add one") from None
    return ParsedFile(path, blocks, _words(tokens))


def _words(tokens: list[Any]) -> list[tuple[str, int]]:
    return [(str(token.value), token.lineno) for token in tokens]


def _describe(path: str, text: str, token: Any) -> str:
    if token is None:
        return f"{path}, line {len(text.splitlines())}: the file ends inside a block. Add the closing brace"
    if token.value in ("\ufffd", "\0"):
        return f"{path}, line {token.lineno}: this is not UTF-8 text. Save the file as UTF-8"
    line = text.split("\n")[token.lineno - 1].strip()
    cure = "Check the spelling, and the brackets and semicolon before it"
    if token.value in Lexer().reserved:
        cure += ". It is a reserved word, so it cannot be a name"
    return f"{path}, line {token.lineno}: syntax error at {str(token.value)!r} in `{line[:120]}`. {cure}"
