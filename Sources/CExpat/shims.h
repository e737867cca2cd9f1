#pragma once

#include <expat.h>
#include <stdint.h>

// Expat 2.9 added these, and deprecated the ones before.
#if XML_MAJOR_VERSION == 2 && XML_MINOR_VERSION < 9
static inline uint64_t XML_GetCurrentLineNumber64(XML_Parser parser) { return XML_GetCurrentLineNumber(parser); }
static inline uint64_t XML_GetCurrentColumnNumber64(XML_Parser parser) { return XML_GetCurrentColumnNumber(parser); }
#endif
