// The version of everything that is stored: the layout of files, the saved form of each type, and
// what each logged command means. Every file's header and every DUMP payload carries it.
//
// A change to any of those needs a new number, code that still reads each older one (see
// decoder_format and call_format), and a frozen folder (tests/crash/frozen/freeze).
#pragma once

#define DATA_FORMAT 2
