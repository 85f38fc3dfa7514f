# Fills in the man page's template, the second input, from `structd --help`, the first.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return "\\&" text
}

NR == FNR && /^  [^ ]/ {
    part = $1 == "structd" ? "@COMMANDS@" : "@OPTIONS@"
    $1 = $1
    parts[part] = parts[part] ".TP\n\\fB" escaped($0) "\\fR\n"
}
NR == FNR && /^   / {
    $1 = $1
    parts[part] = parts[part] escaped($0) "\n"
}
NR == FNR { next }

$0 in parts { printf "%s", parts[$0]; next }
{ sub(/@VERSION@/, version); print }
