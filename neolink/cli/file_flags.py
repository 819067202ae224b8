"""The flags that say how an edge file is read. Each is a keyword of `read_tables`."""

from neolink.cli.flag_kinds import either, flag, names

TARGET_COLUMN = flag("--target --target-column COLUMN", "likewise", dest="target_column")
FILE_FORMAT = (
    flag("--source --source-column COLUMN", "by name, or by number from 1"),
    TARGET_COLUMN,
    flag("--nodes FILE", "a node table: attributes, and nodes with no edges"),
    either("--header", "whether the first row names the columns"),
    either("--node-header", "the same for the node table"),
    flag("--separator TEXT", "between cells, if it is unusual, such as ::"),
    flag("--decimal MARK", "'.' or ','"),
    either("--dayfirst", "whether 01/02/2024 is in February"),
    flag("--encoding NAME", "default: utf-8"),
    flag("--type COLUMN", "the rows' types; those that --rel does not name are context"),
    names("--types NAMES", "read only the rows of these types; without --rel, they are the links"),
    flag("--suspect-keys CHOICE", "skip the rows with a key like null or 1.29E+18, or keep them"),
)
GROUP = flag("--group COLUMN", "rows that are hidden together, such as a paper's")
DISMISSED = names("--dismissed FILES", "pairs not to suggest from source to target")
# A file of pairs follows these, so with one they make sense beside a graph in Neo4j too.
_OF_PAIRS = ("source", "target_column", "separator", "encoding", "suspect_keys", "type", "types")
PAIR_FORMAT = tuple(each for each in FILE_FORMAT if each.name in _OF_PAIRS)
FILES = (*FILE_FORMAT, GROUP, DISMISSED)
