"""Splits SQL into words, quoted texts, comments and `:name` parameters."""

import re

# sqlparse takes the `'\'` of an ESCAPE clause for an open string, and sqlglot takes 0.2 s to import.
STANDARD = re.compile(
    r"""
      (?P<comment> --[^\n]* | /\*.*?\*/ )
    | '[^']*' | "[^"]*" | `[^`]*`
    | [Ee]'(?: [^'\\] | \\. | '' )*'                        # Only here does a backslash escape a quote.
    | (?<![\w$]) (?P<dollars> \$ (?!\d) \w* \$ ) .*? (?P=dollars)
    | :: | \#[>-]
    | (?<!\w) : (?P<parameter> [A-Za-z_]\w* )
    | \w+ | \S
    """,
    re.DOTALL | re.VERBOSE,
)
MYSQL = re.compile(
    r"""
      (?P<comment> (?: \# | --(?!\S) ) [^\n]* | /\* (?!M?!) .*? \*/ )    # The server runs what is in /*! */.
    | /\* M?! \d*
    | '(?: [^'\\] | \\. )*' | "(?: [^"\\] | \\. )*" | `(?: [^`] | `` )*`
    | (?<!\w) : (?P<parameter> [A-Za-z_]\w* )
    | [\w$]+ | \S
    """,
    re.DOTALL | re.VERBOSE,
)
# What is left over when MySQL's backslash escapes and `#` comments are read by the standard's rules.
_SIGNS_OF_MYSQL = {"'", '"', "\\", "#"}


def tokens(sql: str, syntax: re.Pattern[str]) -> list[re.Match[str]]:
    """Without the comments."""
    return [token for token in syntax.finditer(sql) if not token["comment"]]


def parameter_names(sql: str, syntax: re.Pattern[str]) -> set[str]:
    return {token["parameter"] for token in syntax.finditer(sql) if token["parameter"]}


def likely_syntax(sql: str) -> re.Pattern[str]:
    """For a query whose database is not known."""
    if _SIGNS_OF_MYSQL.isdisjoint(token[0] for token in STANDARD.finditer(sql)):
        return STANDARD
    # In PostgreSQL `#` is an operator, so it is not taken for a comment that hides all the parameters.
    return STANDARD if parameter_names(sql, STANDARD) and not parameter_names(sql, MYSQL) else MYSQL
