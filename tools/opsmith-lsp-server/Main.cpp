// opsmith-lsp-server: reads the flags, and starts the language server.
#include "tools/common/Entries.h"
#include "tools/opsmith-lsp-server/Server.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/LSP/Logging.h"

using namespace llvm;

int opsmith_private_lsp_main(int argc, char **argv) {
  using Level = lsp::Logger::Level;
  cl::OptionCategory ours("Opsmith options");
  cl::opt<Level> level("log", cl::cat(ours), cl::desc("What to write to standard error"),
                       cl::values(clEnumValN(Level::Error, "error", "Errors"),
                                  clEnumValN(Level::Info, "info", "Also the name of each message"),
                                  clEnumValN(Level::Debug, "verbose", "Also its contents")),
                       cl::init(Level::Error));
  cl::opt<bool> indentsJson("pretty", cl::cat(ours), cl::desc("Indent the JSON of each message"));
  cl::HideUnrelatedOptions(ours);
  cl::ParseCommandLineOptions(argc, argv, "The language server for Opsmith's sources\n");
  lsp::Logger::setLogLevel(level);
  return failed(opsmith::server::serve(indentsJson));
}
