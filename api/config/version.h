#pragma once

#define STRUCTD_VERSION "0.1.0"
// The Redis whose commands these are. Its clients look at this to learn what they may use.
#define REDIS_COMMANDS_VERSION "8.8.0"
