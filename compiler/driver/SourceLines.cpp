#include "compiler/driver/SourceLines.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace opsmith {

std::string SourceLine::name() const {
  return (llvm::sys::path::filename(file) + ":" + Twine(number)).str();
}

llvm::Error SourceLines::add(StringRef name, StringRef text, StringRef origins) {
  text.consume_front("\xEF\xBB\xBF");
  // MLIR counts lines by their line feeds.
  unsigned number = 0;
  for (StringRef line : llvm::split(text, '\n')) {
    ++number;
    files[name][number] = {name.str(), number, line.trim().split('\r').first.str()};
  }
  if (origins.empty())
    return llvm::Error::success();
  llvm::Expected<llvm::json::Value> parsed = llvm::json::parse(origins);
  if (!parsed)
    return parsed.takeError();
  hasOrigins = true;
  for (auto [position, entry] : llvm::enumerate(*parsed->getAsArray()))
    if (const llvm::json::Array *fields = entry.getAsArray()) {
      SourceLine origin{(*fields)[0].getAsString().value_or("").str(),
                        static_cast<unsigned>((*fields)[1].getAsInteger().value_or(0)),
                        (*fields)[2].getAsString().value_or("").trim().str()};
      files[name][position + 1] = origin;
      files[origin.file][origin.number] = origin;
    }
  return llvm::Error::success();
}

SourceLine SourceLines::find(StringRef file, unsigned number) const {
  if (auto lines = files.find(file); lines != files.end() && lines->second.contains(number))
    return lines->second.at(number);
  return {file.str(), number, ""};
}

SourceLine SourceLines::find(Location location) const {
  auto place = location->findInstanceOf<FileLineColLoc>();
  return place ? find(place.getFilename(), place.getLine()) : SourceLine();
}

void SourceLines::relocate(Operation *op) const {
  if (!hasOrigins)
    return;
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](FileLineColLoc place) -> Attribute {
    SourceLine origin = find(place);
    return origin.file == place.getFilename()
               ? place
               : FileLineColLoc::get(op->getContext(), origin.file, origin.number, /*column=*/1);
  });
  replacer.recursivelyReplaceElementsIn(op, /*replaceAttrs=*/false, /*replaceLocs=*/true);
}

} // namespace opsmith
