// Replaces each def by its instances.
//
//   def @pad<T: any>(...)   =>   def @pad.u8(...), @pad.u16, @pad.u32, @pad.u64, @pad.c128
#include "compiler/Passes.h"
#include "dialects/analysis/Instances.h"
#include <set>

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_INSTANTIATE
#include "compiler/Passes.h.inc"

namespace {

struct InstantiatePass : impl::InstantiateBase<InstantiatePass> {
  using InstantiateBase::InstantiateBase;

  void runOnOperation() override {
    DTypeSet wanted = dtypeNames.empty() ? dtypes::any : 0;
    for (const std::string &name : dtypeNames) {
      std::optional<DType> dtype = parseDType(name);
      if (!dtype) {
        emitError(getOperation().getLoc()) << "'" << name << "' is not a dtype";
        return signalPassFailure();
      }
      wanted |= 1U << *dtype;
    }
    SmallVector<DefOp> defs(getOperation().getOps<DefOp>());
    for (DefOp def : llvm::make_filter_range(defs, std::not_fn(&DefOp::getIsPrivate))) {
      std::set<Instance> done;
      for (const Instance &instance : instancesOf(def, wanted))
        if (auto [shared, isNew] = done.insert(representativeOf(def, instance)); isNew)
          OpBuilder(def).insert(instantiate(def, *shared));
    }
    for (DefOp def : defs)
      def.erase();
  }
};

} // namespace
} // namespace opsmith
