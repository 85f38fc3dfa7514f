// How a stream remembers that an entry is to be deleted once its other groups are done with it. The
// form is one that Redis can store too: the entry is pending in a reserved group, for a consumer of
// the same name. That group has read up to the highest ID, so nothing else is ever delivered to it.
#pragma once

#define STREAM_FINISHED_GROUP "__structd__:finished"
