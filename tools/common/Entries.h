// The main functions of the programs. They are in the JIT's library, so that an install has one
// copy of the compiler, and each program is Launcher.c with a call of one of them.
#ifndef OPSMITH_TOOLS_COMMON_ENTRIES_H
#define OPSMITH_TOOLS_COMMON_ENTRIES_H

#ifdef __cplusplus
extern "C" {
#endif

int opsmith_private_main(int argc, char **argv);
int opsmith_private_opt_main(int argc, char **argv);
int opsmith_private_lsp_main(int argc, char **argv);

#ifdef __cplusplus
}
#endif
#endif // OPSMITH_TOOLS_COMMON_ENTRIES_H
