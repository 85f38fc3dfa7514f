// Between JSON text and the packed form. jansson does the parsing.
#pragma once

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "types/document/work.h"

// A tree to json_decref, or NULL after a fault.
json_t *document_parse_tree(struct document_work *work, struct slice text);
// These two give a value that lasts as long as the work, or none after a fault.
struct document_value document_pack(struct document_work *work, const json_t *tree);
struct document_value document_parse(struct document_work *work, struct slice text);

// It reads back with the same types, so a whole real ends in .0.
void document_write(struct json_writer *writer, struct document_value value);
