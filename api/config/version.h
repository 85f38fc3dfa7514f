#pragma once

#define STRUCTD_VERSION "0.1.0"
