// The members of `OpAsmParser` that no op of a source needs, for the body of `Scanner`.
#define OPSMITH_UNSUPPORTED(Result, name, ...)                                                     \
  Result name(__VA_ARGS__) override { return unsupported(); }
template <typename T>
using Into = llvm::SmallVectorImpl<T> &;
template <typename T>
using Maybe = std::optional<T>;

OPSMITH_UNSUPPORTED(ParseResult, parseBase64Bytes, std::vector<char> *)
OPSMITH_UNSUPPORTED(ParseResult, parseFloat, const llvm::fltSemantics &, llvm::APFloat &)
OPSMITH_UNSUPPORTED(OptionalParseResult, parseOptionalDecimalInteger, llvm::APInt &)
OPSMITH_UNSUPPORTED(ParseResult, parseOptionalKeywordOrString, std::string *)
OPSMITH_UNSUPPORTED(ParseResult, parseAttribute, mlir::Attribute &, mlir::Type)
OPSMITH_UNSUPPORTED(ParseResult, parseCustomAttributeWithFallback, mlir::Attribute &, mlir::Type,
                    llvm::function_ref<ParseResult(mlir::Attribute &, mlir::Type)>)
OPSMITH_UNSUPPORTED(OptionalParseResult, parseOptionalAttribute, mlir::Attribute &, mlir::Type)
OPSMITH_UNSUPPORTED(OptionalParseResult, parseOptionalAttribute, mlir::ArrayAttr &, mlir::Type)
OPSMITH_UNSUPPORTED(OptionalParseResult, parseOptionalAttribute, mlir::StringAttr &, mlir::Type)
OPSMITH_UNSUPPORTED(OptionalParseResult, parseOptionalAttribute, mlir::SymbolRefAttr &, mlir::Type)
OPSMITH_UNSUPPORTED(ParseResult, parseAffineMap, mlir::AffineMap &)
OPSMITH_UNSUPPORTED(ParseResult, parseAffineExpr,
                    llvm::ArrayRef<std::pair<StringRef, mlir::AffineExpr>>, mlir::AffineExpr &)
OPSMITH_UNSUPPORTED(ParseResult, parseIntegerSet, mlir::IntegerSet &)
OPSMITH_UNSUPPORTED(ParseResult, parseType, mlir::Type &)
OPSMITH_UNSUPPORTED(ParseResult, parseCustomTypeWithFallback, mlir::Type &,
                    llvm::function_ref<ParseResult(mlir::Type &)>)
OPSMITH_UNSUPPORTED(ParseResult, parseArrowTypeList, Into<mlir::Type>)
OPSMITH_UNSUPPORTED(ParseResult, parseOptionalArrowTypeList, Into<mlir::Type>)
OPSMITH_UNSUPPORTED(ParseResult, parseColonType, mlir::Type &)
OPSMITH_UNSUPPORTED(ParseResult, parseColonTypeList, Into<mlir::Type>)
OPSMITH_UNSUPPORTED(ParseResult, parseOptionalColonTypeList, Into<mlir::Type>)
OPSMITH_UNSUPPORTED(ParseResult, parseDimensionList, Into<int64_t>, bool, bool)
OPSMITH_UNSUPPORTED(ParseResult, parseXInDimensionList)
OPSMITH_UNSUPPORTED(mlir::LogicalResult, pushCyclicParsing, const void *)
OPSMITH_UNSUPPORTED(ParseResult, parseOptionalLocationSpecifier, Maybe<mlir::Location> &)
OPSMITH_UNSUPPORTED(ParseResult, parseGenericOperationAfterOpName, mlir::OperationState &,
                    Maybe<llvm::ArrayRef<Name>>, Maybe<llvm::ArrayRef<mlir::Block *>>,
                    Maybe<llvm::MutableArrayRef<std::unique_ptr<mlir::Region>>>,
                    Maybe<llvm::ArrayRef<mlir::NamedAttribute>>, Maybe<mlir::Attribute>,
                    Maybe<mlir::FunctionType>)
OPSMITH_UNSUPPORTED(ParseResult, parseAffineMapOfSSAIds, Into<Name>, mlir::Attribute &, StringRef,
                    mlir::NamedAttrList &, Delimiter)
OPSMITH_UNSUPPORTED(ParseResult, parseAffineExprOfSSAIds, Into<Name>, Into<Name>,
                    mlir::AffineExpr &)
OPSMITH_UNSUPPORTED(ParseResult, parseArgument, Argument &, bool, bool)
OPSMITH_UNSUPPORTED(OptionalParseResult, parseOptionalArgument, Argument &, bool, bool)
OPSMITH_UNSUPPORTED(ParseResult, parseArgumentList, Into<Argument>, Delimiter, bool, bool)
OPSMITH_UNSUPPORTED(OptionalParseResult, parseOptionalRegion, mlir::Region &,
                    llvm::ArrayRef<Argument>, bool)
OPSMITH_UNSUPPORTED(OptionalParseResult, parseOptionalRegion, std::unique_ptr<mlir::Region> &,
                    llvm::ArrayRef<Argument>, bool)
OPSMITH_UNSUPPORTED(ParseResult, parseSuccessor, mlir::Block *&)
OPSMITH_UNSUPPORTED(OptionalParseResult, parseOptionalSuccessor, mlir::Block *&)
OPSMITH_UNSUPPORTED(ParseResult, parseSuccessorAndUseList, mlir::Block *&, Into<mlir::Value>)
OPSMITH_UNSUPPORTED(OptionalParseResult, parseOptionalAssignmentList, Into<Argument>, Into<Name>)
#undef OPSMITH_UNSUPPORTED

mlir::FailureOr<mlir::AsmDialectResourceHandle> parseResourceHandle(mlir::Dialect *) override {
  return mlir::failure();
}
mlir::FailureOr<mlir::OperationName> parseCustomOperationName() override { return mlir::failure(); }
mlir::Operation *parseGenericOperation(mlir::Block *, mlir::Block::iterator) override {
  return nullptr;
}
