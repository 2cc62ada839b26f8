#include "codegen/common/Fingerprint.h"

using namespace mlir;

namespace opsmith {

// A context keeps one copy of each name, type and attribute, so their addresses stand for them.
Fingerprint fingerprintOf(func::FuncOp function) {
  std::vector<uintptr_t> words;
  DenseMap<Value, uintptr_t> numbers;
  auto addUnique = [&](auto unique) {
    words.push_back(reinterpret_cast<uintptr_t>(unique.getAsOpaquePointer()));
  };
  auto define = [&](ValueRange values) {
    words.push_back(values.size());
    for (Value value : values) {
      numbers.try_emplace(value, numbers.size());
      addUnique(value.getType());
    }
  };
  addUnique(function.getFunctionType());
  for (NamedAttribute attribute : function->getDiscardableAttrs()) {
    addUnique(attribute.getName());
    addUnique(attribute.getValue());
  }
  function->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op != function) {
      addUnique(op->getName());
      addUnique(op->getPropertiesAsAttribute());
      addUnique(op->getRawDictionaryAttrs());
    }
    words.push_back(op->getNumOperands());
    for (Value operand : op->getOperands())
      words.push_back(numbers.at(operand));
    define(op->getResults());
    for (Region &region : op->getRegions()) {
      words.push_back(region.getBlocks().size());
      for (Block &block : region) {
        words.push_back(block.getOperations().size());
        define(block.getArguments());
      }
    }
  });
  return llvm::BLAKE3::hash<sizeof(Fingerprint)>(
      {reinterpret_cast<const uint8_t *>(words.data()), words.size() * sizeof(uintptr_t)});
}

} // namespace opsmith
