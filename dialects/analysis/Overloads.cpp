#include "dialects/analysis/Overloads.h"
#include "dialects/analysis/FrameLayout.h"

using namespace mlir;

namespace opsmith {

/// All that a host sees of how a parameter is passed.
static auto interfaceOf(DefOp def, ParameterAttr parameter) {
  return std::tuple(parameter.getName(), parameter.getKind(), parameter.isRequired(),
                    parameter.getOptional(), !parameter.getLength(), !def.getEachDim(parameter),
                    !parameter.getNumberType(),
                    parameter.holdsIndices() ? parameter.getDims().size() : 0,
                    def.isFreeVariable(parameter.getElementType()));
}

static std::pair<unsigned, unsigned> ranksOf(ParameterAttr tensor) {
  return {tensor.getStretches() ? 0 : namedRank(tensor),
          tensor.getPacks().empty() ? namedRank(tensor) : OPSMITH_MAX_RANK};
}

/// Whether every call that fits the later overload fits the earlier one too.
static bool hides(DefOp earlier, DefOp later) {
  DenseMap<Type, Type> types;
  return llvm::none_of(earlier.getClauses(), std::mem_fn(&ClauseAttr::isWhen)) &&
         llvm::equal(earlier.getParameters(), later.getParameters(),
                     [&](ParameterAttr first, ParameterAttr second) {
                       Type own = first.getElementType(), its = second.getElementType();
                       return !first.isTensor() || first.is(ParameterKind::Result) ||
                              (ranksOf(first).first <= ranksOf(second).first &&
                               ranksOf(first).second >= ranksOf(second).second &&
                               !(later.getPossible(its) & ~earlier.getPossible(own)) &&
                               types.try_emplace(own, its).first->second == its);
                     });
}

bool isShortcut(DefOp def) {
  return llvm::any_of(def.getClauses(),
                      [](ClauseAttr clause) { return clause.getTarget() == shortcutTarget; });
}

LogicalResult verifyOverload(DefOp def) {
  for (DefOp earlier : def.getOverloads()) {
    if (earlier == def)
      break;
    bool agrees = earlier.getIsPrivate() == def.getIsPrivate() &&
                  earlier.getKeywords() == def.getKeywords() &&
                  llvm::equal(earlier.getParameters(), def.getParameters(),
                              [&](ParameterAttr first, ParameterAttr second) {
                                return interfaceOf(earlier, first) == interfaceOf(def, second);
                              });
    if (!agrees || hides(earlier, def))
      return def.emitError()
                 .append("'", def.getDefName(), "' is defined twice, ",
                         agrees ? "and the first takes all the ranks and dtypes that this one does"
                                : "so the two must have parameters and results of the same names "
                                  "and kinds")
                 .attachNote(earlier.getLoc())
             << "the first is here";
  }
  return success();
}

} // namespace opsmith
