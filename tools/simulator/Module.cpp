// The IR is what the NVPTX back end would get. It is given this CPU's triple, its intrinsics become
// calls into the simulator, and each access to global or shared memory asks the simulator first.
#include "tools/simulator/Module.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

namespace opsmith::simulator {

constexpr unsigned globalSpace = 1, sharedSpace = 3;

Module::Module(std::string text) : text(std::move(text)) {}
Module::~Module() = default;

static Expected<std::unique_ptr<llvm::Module>> parse(StringRef text, LLVMContext &context) {
  SMDiagnostic problem;
  std::unique_ptr<llvm::Module> module = parseAssemblyString(text, problem, context);
  if (!module || verifyModule(*module))
    return createStringError("the image is not valid LLVM IR; " + problem.getMessage());
  return module;
}

Error Module::check() const {
  LLVMContext context;
  return parse(text, context).takeError();
}

/// The hardware needs whatever alignment the access declares, since the back end relies on that.
static void checkAccess(Instruction &instruction) {
  Value *address = getLoadStorePointerOperand(&instruction);
  unsigned space = address ? address->getType()->getPointerAddressSpace() : 0;
  if (space != globalSpace && space != sharedSpace)
    return;
  IRBuilder<> b(&instruction);
  Type *i32 = b.getInt32Ty();
  FunctionCallee hook = instruction.getModule()->getOrInsertFunction(accessHook, b.getPtrTy(),
                                                                     b.getPtrTy(), i32, i32, i32);
  bool writes = isa<StoreInst>(instruction);
  Value *checked = b.CreateCall(
      hook,
      {b.CreateAddrSpaceCast(address, b.getPtrTy()),
       b.getInt32(instruction.getDataLayout().getTypeStoreSize(getLoadStoreType(&instruction))),
       b.getInt32(getLoadStoreAlignment(&instruction).value()),
       b.getInt32((writes ? Writes : 0U) | (space == sharedSpace ? IsShared : 0U))});
  instruction.setOperand(writes ? 1 : 0, checked);
}

/// Leaves one kernel in the module, as an ordinary function.
static Error adapt(llvm::Module &module, Kernel &kernel) {
  Function *function = module.getFunction(kernel.name);
  if (!function || function->getCallingConv() != CallingConv::PTX_Kernel ||
      function->arg_size() != 1 || !function->getParamByValType(0))
    return createStringError("there is no kernel " + kernel.name + " that takes one array");
  kernel.parameterBytes = module.getDataLayout().getTypeAllocSize(function->getParamByValType(0));
  function->setCallingConv(CallingConv::C);
  function->setAttributes({});
  for (Function &other : make_early_inc_range(module))
    if (other.getCallingConv() == CallingConv::PTX_Kernel)
      other.eraseFromParent();

  StringMap<void *> services = kernelServices();
  for (Function &callee : make_early_inc_range(module)) {
    std::string name = callee.getName().drop_front(strlen("llvm.")).str();
    if (!callee.getName().starts_with("llvm.nvvm.") || callee.use_empty())
      continue;
    if (!services.contains(name))
      return createStringError("the simulator cannot run " + callee.getName());
    kernel.hasBarrier |= callee.isConvergent();
    callee.replaceAllUsesWith(
        module.getOrInsertFunction(name, callee.getFunctionType()).getCallee());
  }
  for (Instruction &instruction : instructions(*function))
    checkAccess(instruction);
  return Error::success();
}

static Expected<std::unique_ptr<orc::LLJIT>> createJit() {
  static const bool isMissing = InitializeNativeTarget() || InitializeNativeTargetAsmPrinter();
  if (isMissing)
    return createStringError("LLVM has no back end for this CPU");
  Expected<orc::JITTargetMachineBuilder> machine = orc::JITTargetMachineBuilder::detectHost();
  if (!machine)
    return machine.takeError();
  // These convert to bf16 with subnormal numbers flushed, as a GPU does not.
  for (StringRef feature : {"avx512bf16", "avxneconvert"})
    if (machine->getTargetTriple().isX86())
      machine->getFeatures().AddFeature(feature, false);
  auto jit = orc::LLJITBuilder()
                 .setJITTargetMachineBuilder(machine->setCodeGenOptLevel(CodeGenOptLevel::Less))
                 .setPlatformSetUp(orc::setUpInactivePlatform)
                 .create();
  if (!jit)
    return jit;
  orc::SymbolMap symbols;
  for (const auto &service : kernelServices())
    symbols[(*jit)->mangleAndIntern(service.first())] = {orc::ExecutorAddr::fromPtr(service.second),
                                                         JITSymbolFlags::Exported};
  if (Error error = (*jit)->getMainJITDylib().define(orc::absoluteSymbols(symbols)))
    return error;
  return jit;
}

Expected<const Kernel *> Module::getKernel(StringRef name) {
  if (auto known = kernels.find(name); known != kernels.end())
    return &known->second;
  Kernel kernel{name.str()};
  auto context = std::make_unique<LLVMContext>();
  std::unique_ptr<llvm::Module> module;
  std::unique_ptr<orc::LLJIT> jit;
  if (Error error = parse(text, *context).moveInto(module))
    return error;
  if (Error error = adapt(*module, kernel))
    return error;
  if (Error error = createJit().moveInto(jit))
    return error;
  module->setTargetTriple(jit->getTargetTriple());
  module->setDataLayout(jit->getDataLayout());

  SmallVector<std::pair<std::string, size_t>> buffers;
  for (GlobalVariable &global : module->globals()) {
    global.removeDeadConstantUsers();
    if (global.getAddressSpace() != sharedSpace || global.use_empty())
      continue;
    global.setLinkage(GlobalValue::ExternalLinkage);
    buffers.emplace_back(global.getName(),
                         jit->getDataLayout().getTypeAllocSize(global.getValueType()));
  }
  if (Error error = jit->addIRModule({std::move(module), std::move(context)}))
    return error;
  Expected<orc::ExecutorAddr> entry = jit->lookup(name);
  if (!entry)
    return entry.takeError();
  kernel.run = entry->toPtr<decltype(kernel.run)>();
  for (const auto &[symbol, bytes] : buffers) {
    kernel.shared.add(cantFail(jit->lookup(symbol)).toPtr<void *>(), bytes);
    kernel.sharedBytes += bytes;
  }
  code.push_back(std::move(jit));
  return &(kernels[name] = std::move(kernel));
}

} // namespace opsmith::simulator
