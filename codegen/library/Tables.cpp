// Each table is filled in as the C struct that the runtime declares, and emitted as that struct's
// bytes with relocations at its pointers. So the two sides cannot disagree about a layout.
#include "codegen/library/Tables.h"
#include "codegen/cpu/MachineCode.h"
#include "codegen/library/Bindings.h"
#include "codegen/library/Description.h"
#include "dialects/analysis/Exclusions.h"
#include "llvm/IR/IRBuilder.h"

using llvm::Constant;

namespace opsmith {
namespace {

/// A C struct, and the symbols that its pointers will hold.
template <typename Struct>
class Image {
public:
  Image() { std::memset(&value, 0, sizeof value); }
  Struct &operator*() { return value; }
  Struct *operator->() { return &value; }

  template <typename Pointer>
  void link(Pointer *const &field, Constant *target) {
    pointers[reinterpret_cast<const char *>(&field) - reinterpret_cast<const char *>(&value)] =
        target;
  }

  Constant *build(llvm::LLVMContext &context) const {
    llvm::StringRef bytes(reinterpret_cast<const char *>(&value), sizeof value);
    llvm::SmallVector<Constant *> fields;
    size_t done = 0;
    auto copyUpTo = [&](size_t end) {
      fields.push_back(llvm::ConstantDataArray::getString(context, bytes.slice(done, end), false));
    };
    for (auto [offset, target] : pointers) {
      copyUpTo(offset);
      fields.push_back(target);
      done = offset + sizeof(void *);
    }
    copyUpTo(bytes.size());
    return llvm::ConstantStruct::getAnon(context, fields, /*Packed=*/true);
  }

private:
  Struct value;
  std::map<size_t, Constant *> pointers;
};

class TableEmitter {
public:
  TableEmitter(llvm::Module &module, bool lazy)
      : module(module), context(module.getContext()), builder(context), lazy(lazy) {}

  Constant *emitOp(const OpCode &code, Constant *next);
  Constant *emitLibrary(llvm::ArrayRef<Constant *> ops);
  void emitGetter(const llvm::Twine &name, Constant *table);

private:
  Constant *emitImplementation(const OpCode &code, Constant *bindings, Constant *next);
  Constant *emitFunctions(const OpCode &code);
  void describeSpecialization(const OpCode &code, Image<OpTable> &table);
  Constant *buildBinding(DefOp def, const FrameLayout &layout, ParameterAttr parameter);
  Constant *buildExclusion(const Exclusion &exclusion);

  Constant *global(Constant *contents, bool isConstant = true) {
    auto *variable = new llvm::GlobalVariable(module, contents->getType(), isConstant,
                                              llvm::GlobalValue::PrivateLinkage, contents);
    variable->setAlignment(llvm::Align(alignof(int64_t)));
    return variable;
  }
  Constant *text(llvm::StringRef characters) {
    return global(llvm::ConstantDataArray::getString(context, characters));
  }
  Constant *pointers(llvm::ArrayRef<Constant *> items, bool isConstant = true) {
    return global(
        llvm::ConstantArray::get(llvm::ArrayType::get(builder.getPtrTy(), items.size()), items),
        isConstant);
  }
  Constant *function(llvm::StringRef symbol) {
    if (symbol.empty())
      return llvm::ConstantPointerNull::get(builder.getPtrTy());
    return llvm::cast<Constant>(
        module.getOrInsertFunction(symbol, builder.getInt32Ty()).getCallee());
  }

  llvm::Module &module;
  llvm::LLVMContext &context;
  llvm::IRBuilder<> builder;
  bool lazy;
};

} // namespace

/// The place of a kernel in its op's table of functions.
static size_t entryOf(const Instance &instance, int level) {
  return kernel_entry(instance.data(), static_cast<int32_t>(instance.size()), level);
}

std::string libraryGetter(llvm::StringRef library) { return "opsmith_library_" + library.str(); }

std::string opGetter(llvm::StringRef library, DefOp def) {
  return ("opsmith_op_" + library + "_" + def.getDefName()).str();
}

std::string compileTables(llvm::StringRef library, llvm::ArrayRef<OpCode> ops, TableUse use,
                          const CpuTarget &target) {
  MachineCode machine(target.getBaseline(), /*optimizes=*/false);
  std::unique_ptr<llvm::Module> module = machine.createModule("tables");
  TableEmitter emitter(*module, use == TableUse::Jit);
  llvm::SmallVector<Constant *> tables;
  llvm::StringMap<Constant *> firstOfName;
  for (const OpCode &code : llvm::reverse(ops)) {
    Constant *&first = firstOfName[DefOp(code.def).getDefName()];
    first = emitter.emitOp(code, first);
  }
  for (const OpCode &code : ops)
    if (DefOp def = code.def; def == def.getOverloads().front())
      emitter.emitGetter(opGetter(library, def),
                         tables.emplace_back(firstOfName[def.getDefName()]));
  Constant *all = emitter.emitLibrary(tables);
  emitter.emitGetter(libraryGetter(library), all);
  if (use == TableUse::Shared)
    emitter.emitGetter(sharedLibraryGetter, all);
  return machine.emit(*module, llvm::CodeGenFileType::ObjectFile);
}

/// Emits a function that returns a table. The table itself is not exported: a program's copy
/// relocation would fix its size, and a later release could not add to it.
void TableEmitter::emitGetter(const llvm::Twine &name, Constant *table) {
  auto *getter = llvm::Function::Create(llvm::FunctionType::get(builder.getPtrTy(), false),
                                        llvm::GlobalValue::ExternalLinkage, name, module);
  getter->addFnAttr(llvm::Attribute::NoUnwind);
  builder.SetInsertPoint(llvm::BasicBlock::Create(context, "", getter));
  builder.CreateRet(table);
}

Constant *TableEmitter::emitLibrary(llvm::ArrayRef<Constant *> ops) {
  Image<OpsmithLibrary> library;
  library->abi_version = OPSMITH_ABI_VERSION;
  library->size = sizeof(OpsmithLibrary);
  library->op_count = static_cast<int32_t>(ops.size());
  library.link(library->ops, pointers(ops));
  return global(library.build(context));
}

Constant *TableEmitter::emitOp(const OpCode &code, Constant *next) {
  DefOp def = code.def;
  FrameLayout layout(def);
  llvm::SmallVector<ParameterAttr> all = def.getParameters();
  Constant *bindings = global(llvm::ConstantStruct::getAnon(
      llvm::map_to_vector(all, [&](ParameterAttr each) { return buildBinding(def, layout, each); }),
      /*Packed=*/true));
  // A binding starts with the parameter's public description.
  llvm::SmallVector<Constant *> parameters, results;
  for (auto [number, parameter] : llvm::enumerate(all))
    (parameter.is(ParameterKind::Result) ? results : parameters)
        .push_back(llvm::ConstantExpr::getGetElementPtr(
            builder.getInt8Ty(), bindings, builder.getInt64(number * sizeof(Binding))));

  Image<OpsmithOp> op;
  op->size = sizeof(OpsmithOp);
  for (ParameterAttr parameter : all)
    op->flags |= def.isFreeVariable(parameter.getElementType()) ? OPSMITH_OP_FLAG_FREE_DTYPE : 0;
  if (llvm::any_of(def.getOverloads(), std::mem_fn(&DefOp::callsRoutines)))
    op->flags |= OPSMITH_OP_FLAG_CALLS_ROUTINES;
  if (def == def.getOverloads().front())
    op.link(op->description, text(describeAsJson(def)));
  op.link(op->name, text(def.getDefName()));
  op.link(op->doc, text(describeDoc(def)));
  op.link(op->signature, text(describeSignature(def)));
  op->parameter_count = static_cast<int32_t>(parameters.size());
  op->result_count = static_cast<int32_t>(results.size());
  op.link(op->parameters, pointers(parameters));
  op.link(op->results, pointers(results));
  op.link(op->call, function("opsmith_rt_call"));
  op.link(op->infer, function("opsmith_rt_infer"));
  op.link(op->infer_items, function("opsmith_rt_infer_items"));
  op.link(op->implementation, emitImplementation(code, bindings, next));
  return global(op.build(context));
}

Constant *TableEmitter::emitImplementation(const OpCode &code, Constant *bindings, Constant *next) {
  DefOp def = code.def;
  Image<OpTable> table;
  table->slot_count = static_cast<int32_t>(FrameLayout(def).getSlotCount());
  for (TypeVariableAttr variable : def.getVariables()) {
    TypeVariable &own = table->variables[table->variable_count++] = {variable.getAllowed(), -1, -1};
    if (mlir::Type fallback = variable.getFallback()) {
      own.fallback = dtypeOf(fallback).value_or(-1);
      own.widens = static_cast<int32_t>(def.findVariable(fallback).value_or(-1));
    }
  }
  auto exclusions = llvm::map_to_vector(
      exclusionsOf(def), [&](const Exclusion &each) { return buildExclusion(each); });
  table->exclusion_count = static_cast<int32_t>(exclusions.size());
  if (!exclusions.empty())
    table.link(table->exclusions,
               global(llvm::ConstantStruct::getAnon(exclusions, /*Packed=*/true)));
  for (auto [number, parameter] : llvm::enumerate(def.getParameters())) {
    uint64_t bit = uint64_t{1} << number;
    (parameter.getLength() ? table->lists : table->tensors) |= parameter.isTensor() ? bit : 0;
    table->outputs |= parameter.isWritten() ? bit : 0;
    table->scalars |= parameter.is(ParameterKind::Scalar) ? bit : 0;
    table->required |= parameter.isRequired() ? bit : 0;
    table->optional |= parameter.getOptional() ? bit : 0;
    for (ExprAttr pack : parameter.getPacks())
      if (def.findPackLet(pack.getPosition()) && !parameter.is(ParameterKind::Result))
        table->solved |= bit;
    table->per_dimension |= parameter.is(ParameterKind::PerDimension) ? bit : 0;
  }
  auto overloads = def.getOverloads();
  table->overload = static_cast<int32_t>(llvm::find(overloads, def) - overloads.begin());
  table->has_when = llvm::any_of(def.getClauses(), std::mem_fn(&ClauseAttr::isWhen));
  table->calls_routines = def.callsRoutines();
  if (next)
    table.link(table->next, next);
  table.link(table->bindings, bindings);
  table.link(table->functions, emitFunctions(code));
  if (!def.getSpecialized().empty())
    describeSpecialization(code, table);
  if (lazy)
    table.link(table->lazy, module.getOrInsertGlobal(lazyCompilerSymbol, builder.getInt8Ty()));
  for (const auto &[key, symbol] : code.kernels)
    table->levels |= 1U << key.second;
  return global(table.build(context));
}

/// Emits the list of specialized kernels. As in `emitFunctions`, a CPU level without code of its
/// own takes that of the level below.
void TableEmitter::describeSpecialization(const OpCode &code, Image<OpTable> &table) {
  DefOp def = code.def;
  FrameLayout layout(def);
  for (int32_t position : def.getSpecialized())
    table->specialized_slots[table->specialized_count++] =
        static_cast<int32_t>(layout.ofSize(position));
  llvm::ArrayRef<int64_t> listed = def.getSpecializedValues();
  table->listed_count = static_cast<int32_t>(listed.size()) / table->specialized_count;
  table.link(table->listed, global(llvm::ConstantDataArray::get(context, listed)));
  Constant *head = function("");
  for (const auto &[key, symbol] : code.specialized) {
    const auto &[values, instance, least] = key;
    for (int level = least; level < CPU_LEVELS; ++level) {
      if (level > least && code.specialized.contains({values, instance, level}))
        break;
      Image<Specialized> kernel;
      kernel->entry = static_cast<int64_t>(entryOf(instance, level));
      llvm::copy(values, kernel->values);
      kernel.link(kernel->next, head);
      kernel.link(kernel->function, function(symbol));
      head = global(kernel.build(context));
    }
  }
  table.link(table->specialized, pointers(head, /*isConstant=*/!lazy));
}

/// A CPU level without code of its own takes that of the level below.
Constant *TableEmitter::emitFunctions(const OpCode &code) {
  DefOp def = code.def;
  Instance last(def.getVariables().size(), DTYPE_COUNT - 1);
  std::vector<Constant *> entries(entryOf(last, LEVELS - 1) + 1, function(""));
  entries[SOLVE_ENTRY] = function(code.solver);
  for (const auto &[key, symbol] : code.kernels)
    for (int level = key.second; level == key.second || level < CPU_LEVELS; ++level)
      entries[entryOf(key.first, level)] = function(symbol);
  return pointers(entries, /*isConstant=*/!lazy);
}

Constant *TableEmitter::buildBinding(DefOp def, const FrameLayout &layout,
                                     ParameterAttr parameter) {
  Image<Binding> binding;
  describeBinding(*binding, def, layout, parameter);
  binding.link(binding->about.name, text(parameter.getName()));
  binding.link(binding->about.type, text(def.describeType(parameter)));
  if (parameter.getFallback() || parameter.getOptional())
    binding.link(binding->about.default_text, text(def.describeDefault(parameter)));
  return binding.build(context);
}

Constant *TableEmitter::buildExclusion(const Exclusion &exclusion) {
  Image<ExcludedDTypes> excluded;
  llvm::copy(exclusion.dtypes, excluded->sets);
  excluded.link(excluded->reason, text(exclusion.reason));
  return excluded.build(context);
}

} // namespace opsmith
