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
    return createStringError("line " + Twine(problem.getLineNo()) + ": " + problem.getMessage());
  return module;
}

Error Module::check() const {
  LLVMContext context;
  return parse(text, context).takeError();
}

/// Emits the simulator's check of an access, and returns the address to access.
static Value *emitCheck(IRBuilder<> &b, Value *address, uint64_t bytes, uint64_t alignment,
                        bool writes) {
  Type *i32 = b.getInt32Ty();
  FunctionCallee hook = b.GetInsertBlock()->getModule()->getOrInsertFunction(
      accessHook, b.getPtrTy(), b.getPtrTy(), i32, i32, i32);
  bool isShared = address->getType()->getPointerAddressSpace() == sharedSpace;
  return b.CreateCall(hook, {b.CreateAddrSpaceCast(address, b.getPtrTy()), b.getInt32(bytes),
                             b.getInt32(alignment),
                             b.getInt32((writes ? Writes : 0U) | (isShared ? IsShared : 0U))});
}

/// The hardware needs whatever alignment the access declares, since the back end relies on that.
static void checkAccess(Instruction &instruction) {
  auto *atomic = dyn_cast<AtomicRMWInst>(&instruction);
  Value *address = atomic ? atomic->getPointerOperand() : getLoadStorePointerOperand(&instruction);
  unsigned space = address ? address->getType()->getPointerAddressSpace() : 0;
  if (space != globalSpace && space != sharedSpace)
    return;
  IRBuilder<> b(&instruction);
  Type *type = atomic ? atomic->getType() : getLoadStoreType(&instruction);
  Align alignment = atomic ? atomic->getAlign() : getLoadStoreAlignment(&instruction);
  instruction.setOperand(isa<StoreInst>(instruction) ? 1 : 0,
                         emitCheck(b, address, instruction.getDataLayout().getTypeStoreSize(type),
                                   alignment.value(), !isa<LoadInst>(instruction)));
}

/// Passes the operands and the results of a warp's instruction through `registers`. The only such
/// instruction that takes an address is `ldmatrix`, which reads a row of 16 bytes there.
static void runInWarp(CallInst &call, WarpInstruction instruction, Value *registers) {
  IRBuilder<> b(&call);
  Type *i32 = b.getInt32Ty(), *i64 = b.getInt64Ty();
  for (auto [number, operand] : enumerate(call.args())) {
    Type *type = operand->getType();
    Value *word =
        type->isPointerTy()
            ? b.CreatePtrToInt(emitCheck(b, operand, WIDEST_ACCESS, WIDEST_ACCESS, false), i64)
            : b.CreateZExt(type->isIntegerTy() ? operand : b.CreateBitCast(operand, i32), i64);
    b.CreateStore(word, b.CreateConstGEP1_64(i64, registers, number));
  }
  bool multiplies = call.getCalledFunction()->getName().contains(".mma.");
  b.CreateCall(
      call.getModule()->getOrInsertFunction(warpHook, b.getVoidTy(), b.getPtrTy(), i64, i32),
      {registers, b.getInt64(reinterpret_cast<uintptr_t>(instruction)), b.getInt32(multiplies)});
  if (!call.getType()->isVoidTy())
    call.replaceAllUsesWith(
        b.CreateLoad(call.getType(),
                     b.CreateConstGEP1_64(b.getInt8Ty(), registers, offsetof(Registers, results))));
  call.eraseFromParent();
}

/// Turns the calls of one of NVVM's intrinsics into calls of the simulator.
static Error replaceIntrinsic(Function &intrinsic, Value *registers) {
  StringRef name = intrinsic.getName().drop_front(strlen("llvm."));
  if (WarpInstruction instruction = warpInstructions().lookup(name.drop_front(strlen("nvvm.")))) {
    for (User *user : make_early_inc_range(intrinsic.users()))
      runInWarp(*cast<CallInst>(user), instruction, registers);
  } else if (kernelServices().contains(name)) {
    intrinsic.replaceAllUsesWith(
        intrinsic.getParent()->getOrInsertFunction(name, intrinsic.getFunctionType()).getCallee());
  } else {
    return createStringError("the simulator cannot run " + intrinsic.getName());
  }
  return Error::success();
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

  IRBuilder<> b(&function->getEntryBlock().front());
  Value *registers =
      b.CreateAlloca(b.getInt64Ty(), b.getInt32(sizeof(Registers) / sizeof(int64_t)));
  for (Function &callee : make_early_inc_range(module)) {
    if (!callee.getName().starts_with("llvm.nvvm.") || callee.use_empty())
      continue;
    kernel.hasBarrier |= callee.isConvergent() || callee.getName().contains(".cp.async.");
    if (Error error = replaceIntrinsic(callee, registers))
      return error;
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
  orc::SymbolMap dynamic;
  for (GlobalVariable &global : module->globals()) {
    global.removeDeadConstantUsers();
    if (global.getAddressSpace() != sharedSpace || global.use_empty())
      continue;
    // Shared memory that is only declared is the launch's. Launches run one at a time.
    if (global.isDeclaration()) {
      alignas(WIDEST_ACCESS) static char memory[MOST_SHARED_BYTES];
      kernel.dynamicShared = memory;
      dynamic[jit->mangleAndIntern(global.getName())] = {orc::ExecutorAddr::fromPtr(memory),
                                                         JITSymbolFlags::Exported};
      continue;
    }
    global.setLinkage(GlobalValue::ExternalLinkage);
    buffers.emplace_back(global.getName(),
                         jit->getDataLayout().getTypeAllocSize(global.getValueType()));
  }
  if (Error error = jit->getMainJITDylib().define(orc::absoluteSymbols(dynamic)))
    return error;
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
