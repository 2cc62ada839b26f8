// Lets gdb and perf show the source line of each instruction.
//
//   llvm.func @f() { ... loc("blur.mlir":3:5) }   =>   llvm.func @f() { ... }
//   loc(fused<#subprogram>[...])
//
// LLVM emits a line only for an op whose location lies in a subprogram. An op from another file,
// such as a helper's, gets a scope of its own for that file. Paths are made absolute, so that a
// debugger finds the source from any folder.
#include "codegen/common/Passes.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_ADDLINETABLES
#include "codegen/common/Passes.h.inc"

static LLVM::DIFileAttr fileOf(FileLineColLoc line) {
  SmallString<128> path(line.getFilename().getValue());
  // A name such as "<source>" stands for a text that is in no file.
  if (!path.starts_with("<"))
    (void)llvm::sys::fs::make_absolute(path);
  return LLVM::DIFileAttr::get(line.getContext(), llvm::sys::path::filename(path),
                               llvm::sys::path::parent_path(path));
}

static void addLines(LLVM::LLVMFuncOp function, LLVM::DICompileUnitAttr &unit) {
  MLIRContext *context = function.getContext();
  auto start = function.getLoc()->findInstanceOf<FileLineColLoc>();
  if (function.isExternal() || !start)
    return;
  LLVM::DIFileAttr file = fileOf(start);
  auto distinct = [&] { return DistinctAttr::create(UnitAttr::get(context)); };
  if (!unit)
    unit = LLVM::DICompileUnitAttr::get(distinct(), llvm::dwarf::DW_LANG_C, file,
                                        StringAttr::get(context, "Opsmith"), /*isOptimized=*/true,
                                        LLVM::DIEmissionKind::Full);
  auto subprogram = LLVM::DISubprogramAttr::get(
      context, distinct(), unit, file, function.getSymNameAttr(), StringAttr(), file,
      start.getLine(), start.getLine(),
      LLVM::DISubprogramFlags::Definition | LLVM::DISubprogramFlags::Optimized,
      LLVM::DISubroutineTypeAttr::get(context, llvm::dwarf::DW_CC_normal, {}), {}, {});
  function->setLoc(FusedLoc::get(context, ArrayRef<Location>(start), subprogram));
  function.getBody().walk([&](Operation *op) {
    auto line = op->getLoc()->findInstanceOf<FileLineColLoc>();
    if (!line || line.getFilename() == start.getFilename())
      return op->setLoc(line ? line : start);
    op->setLoc(
        FusedLoc::get(context, ArrayRef<Location>(line),
                      LLVM::DILexicalBlockFileAttr::get(context, subprogram, fileOf(line), 0)));
  });
}

namespace {

struct AddLineTablesPass : impl::AddLineTablesBase<AddLineTablesPass> {
  void runOnOperation() override {
    LLVM::DICompileUnitAttr unit;
    for (auto function : getOperation().getOps<LLVM::LLVMFuncOp>())
      addLines(function, unit);
  }
};

} // namespace
} // namespace opsmith
