// Each of Opsmith's programs. The build defines OPSMITH_ENTRY as the program's function in
// Entries.h.
#include "tools/common/Entries.h"

int main(int argc, char **argv) { return OPSMITH_ENTRY(argc, argv); }
