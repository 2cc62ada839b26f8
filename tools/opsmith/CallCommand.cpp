#include "tools/opsmith/CallCommand.h"
#include "tools/opsmith/Gpu.h"
#include "tools/opsmith/Sources.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace opsmith {

Expected<std::vector<std::string>> CallCommand::getWords() const {
  std::map<unsigned, std::string> byPosition;
  for (const cl::list<std::string> *words :
       {std::addressof(plainWords), std::addressof(dashedWords)})
    for (auto [number, word] : enumerate(*words))
      byPosition[words->getPosition(number)] = word;
  for (StringRef word : dashedWords)
    if (long double number = 0; !isDigit(word[1]) && !to_float(word, number))
      return createStringError("there is no flag '" + word + "'; see --help");
  return std::vector<std::string>(make_second_range(byPosition).begin(),
                                  make_second_range(byPosition).end());
}

Expected<const OpsmithOp &> CallCommand::start(bool optimizes, unsigned indexBits) {
  if (place != Place::Cpu && (!optimizes || cpu.getNumOccurrences()))
    return createStringError("--cpu and -O0 need --target cpu");
  if (Error error = place == Place::Simulator ? loadSimulator(indexBits) : Error::success())
    return error;
  Program &program = (engine = std::make_unique<Engine>())->getProgram();
  if (Error error = addFile(program, source))
    return error;
  if (Error error = engine->start({.cpu = cpu, .optimizes = optimizes, .debugs = debugs}))
    return error;
  if (!engine->getWarning().empty())
    WithColor::warning(errs(), "opsmith") << engine->getWarning() << '\n';
  if (Error error = findOp(program, source, opName).takeError())
    return error;
  progress.followStages(program, opName);
  return *opsmith_find(engine->getLibrary(), opName.c_str());
}

} // namespace opsmith
