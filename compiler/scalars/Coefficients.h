// Written by tools/fit_polynomials.py. Change that script, and not this file.
//
// A polynomial P is listed from its constant term up.
#ifndef OPSMITH_COMPILER_SCALARS_COEFFICIENTS_H
#define OPSMITH_COMPILER_SCALARS_COEFFICIENTS_H

#include "compiler/scalars/Float.h"

namespace opsmith::fitted {

// exp(x) = 1 + x + x^2 P(x), for |x| <= ln(2) / 2.
// Relative errors: 0.053 * 2^-24 and 0.034 * 2^-53.
constexpr double expF32[] = {0x1.fffffcp-2, 0x1.55549p-3, 0x1.5558a2p-5, 0x1.123adp-7,
                             0x1.6a5e32p-10};
constexpr double expF64[] = {0x1.000000000000ap-1,  0x1.55555555554fep-3,  0x1.5555555550676p-5,
                             0x1.1111111126ac3p-7,  0x1.6c16c1848ee39p-10, 0x1.a01a013049744p-13,
                             0x1.a019990eac7fbp-16, 0x1.71df179dbb4b7p-19, 0x1.28ae51cbc2b2ap-22,
                             0x1.ad95e85be7de4p-26};
constexpr Coefficients exp{expF32, expF64};

// 2^x = 1 + x P(x), for |x| <= 1/2.
// Relative errors: 0.066 * 2^-24 and 0.048 * 2^-53.
constexpr double exp2F32[] = {0x1.62e43p-1,  0x1.ebfbd6p-3,  0x1.c6af76p-5,
                              0x1.3b3208p-7, 0x1.5f0b86p-10, 0x1.3eb4ccp-13};
constexpr double exp2F64[] = {0x1.62e42fefa39efp-1,  0x1.ebfbdff82c5a4p-3,  0x1.c6b08d704a127p-5,
                              0x1.3b2ab6fba01b2p-7,  0x1.5d87fe78a0013p-10, 0x1.4309130ebe981p-13,
                              0x1.ffcbfc5e68bap-17,  0x1.62bfc7d7dee54p-20, 0x1.b525354dbaae6p-24,
                              0x1.e61af3c2bbf75p-28, 0x1.e9558a5407305p-32};
constexpr Coefficients exp2{exp2F32, exp2F64};

// log((2 + t) / (2 - t)) = t + t^3 / 12 + t^5 P(t^2), for |t| <= 0.344, with extra digits.
// Relative errors: 0.00015 * 2^-24 and 0.0001 * 2^-53.
constexpr double logF32[] = {0x1.999a02p-7, 0x1.2451b4p-9, 0x1.dfc76ap-12};
constexpr double logF64[] = {0x1.9999999999b3fp-7,  0x1.2492492456008p-9,  0x1.c71c723010106p-12,
                             0x1.745ce8f1ae512p-14, 0x1.3b1f18fac0dd5p-16, 0x1.0f7bb3e3dd999p-18,
                             0x1.0e6acd63f7de3p-20};
constexpr Coefficients log{logF32, logF64};

// sin(x) = x + x^3 P(x^2), for |x| <= 0.83.
// Relative errors: 0.1 * 2^-24 and 0.071 * 2^-53.
constexpr double sinF32[] = {-0x1.55553ep-3, 0x1.11049ap-7, -0x1.986c2cp-13};
constexpr double sinF64[] = {-0x1.555555555553cp-3, 0x1.111111110e4f7p-7,   -0x1.a01a0199b024fp-13,
                             0x1.71de3374ef60bp-19, -0x1.ae5cde430a079p-26, 0x1.5d24a011fcc1p-33};
constexpr Coefficients sin{sinF32, sinF64};

// cos(x) = 1 + x^2 P(x^2), for |x| <= 0.83.
// Relative errors: 0.0036 * 2^-24 and 0.0013 * 2^-53.
constexpr double cosF32[] = {-0x1p-1, 0x1.555546p-5, -0x1.6c09c2p-10, 0x1.993cap-16};
constexpr double cosF64[] = {-0x1p-1,
                             0x1.555555555554p-5,
                             -0x1.6c16c16c1395ap-10,
                             0x1.a01a019a6f15ep-16,
                             -0x1.27e4f67847b94p-22,
                             0x1.1ee8e54511ec8p-29,
                             -0x1.8f2bac6e831b2p-37};
constexpr Coefficients cos{cosF32, cosF64};

// asin(x) = x + x^3 P(x^2), for |x| <= 0.5.
// Relative errors: 0.082 * 2^-24 and 0.13 * 2^-53.
constexpr double asinF32[] = {0x1.5555c8p-3, 0x1.330206p-4, 0x1.747b72p-5, 0x1.8c415ap-6,
                              0x1.5959aap-5};
constexpr double asinF64[] = {0x1.555555555539p-3,  0x1.333333336e7efp-4,  0x1.6db6db427c43fp-5,
                              0x1.f1c72c383ab37p-6, 0x1.6e89f453e0747p-6,  0x1.1c6be06c70587p-6,
                              0x1.c6fdda9ed81e6p-7, 0x1.8ec2564327edfp-7,  0x1.abd5059a5c462p-8,
                              0x1.3ff0c9a25fdc3p-6, -0x1.09cd18bfdd8c7p-6, 0x1.056b5c03de67dp-5};
constexpr Coefficients asin{asinF32, asinF64};

// atan(x) = x + x^3 P(x^2), for |x| <= 1.
// Relative errors: 0.28 * 2^-24 and 0.25 * 2^-53.
constexpr double atanF32[] = {-0x1.5554dcp-2, 0x1.9978ecp-3, -0x1.230a98p-3, 0x1.b4defep-4,
                              -0x1.3551f4p-4, 0x1.61f27p-5,  -0x1.0c1de8p-6, 0x1.7eb5b4p-9};
constexpr double atanF64[] = {
    -0x1.555555555544bp-2,  0x1.999999998401bp-3,  -0x1.2492491f9f524p-3, 0x1.c71c709d9420ep-4,
    -0x1.745d02293c24cp-4,  0x1.3b12b29b8250cp-4,  -0x1.11089ae51f9e5p-4, 0x1.e1780190ea341p-5,
    -0x1.ad326773a77f8p-5,  0x1.7ee304e4e671ap-5,  -0x1.4f430628c697bp-5, 0x1.171238e79bf53p-5,
    -0x1.a71d08783e988p-6,  0x1.16228722a7259p-6,  -0x1.2ce8c68bb345bp-7, 0x1.f94cd3d58975p-9,
    -0x1.311271a73278ap-10, 0x1.d38fbca5dccf8p-13, -0x1.53c171ddb397ap-16};
constexpr Coefficients atan{atanF32, atanF64};

// sinh(x) = x + x^3 P(x^2), for |x| <= 1.
// Relative errors: 0.006 * 2^-24 and 0.0027 * 2^-53.
constexpr double sinhF32[] = {0x1.555556p-3, 0x1.1110eap-7, 0x1.a01c2p-13, 0x1.7677a8p-19};
constexpr double sinhF64[] = {0x1.5555555555556p-3,  0x1.111111111103fp-7,  0x1.a01a01a031b1fp-13,
                              0x1.71de3a40377dcp-19, 0x1.ae646b66196b8p-26, 0x1.6118d5fb0bb78p-33,
                              0x1.b5318850a999cp-41};
constexpr Coefficients sinh{sinhF32, sinhF64};

// asinh(x) = x + x^3 P(x^2), for |x| <= 0.75.
// Relative errors: 0.13 * 2^-24 and 0.05 * 2^-53.
constexpr double asinhF32[] = {-0x1.5554e2p-3, 0x1.331278p-4,  -0x1.6a9196p-5,
                               0x1.cd1134p-6,  -0x1.f6310ep-7, 0x1.3245d4p-8};
constexpr double asinhF64[] = {
    -0x1.55555555554dfp-3, 0x1.333333332852bp-4,  -0x1.6db6db6817a39p-5, 0x1.f1c71af7c2d4cp-6,
    -0x1.6e8b853e95c59p-6, 0x1.1c4d3f06082cep-6,  -0x1.c97de27bc04bp-7,  0x1.79d262be6edc2p-7,
    -0x1.3c76a28838566p-7, 0x1.06ac116e4302bp-7,  -0x1.9c69cd7a97f02p-8, 0x1.1b9cfd336229cp-8,
    -0x1.32d3cb99de898p-9, 0x1.bebbce304fd82p-11, -0x1.3f3d50228a9fdp-13};
constexpr Coefficients asinh{asinhF32, asinhF64};

// erf(x) = x + x P(x^2), for |x| <= 1.
// Relative errors: 0.025 * 2^-24 and 0.12 * 2^-53.
constexpr double erfNearF32[] = {0x1.06eba8p-3, -0x1.81273ep-2,  0x1.ce2cf2p-4, -0x1.b7f88cp-6,
                                 0x1.54017p-8,  -0x1.a3d7ecp-11, 0x1.4916f2p-14};
constexpr double erfNearF64[] = {
    0x1.06eba8214db68p-3, -0x1.812746b0379b2p-2,  0x1.ce2f21a0408cfp-4,  -0x1.b82ce311edfd3p-6,
    0x1.565bccf7e097bp-8, -0x1.c02db0144c895p-11, 0x1.f9a2b74d41c1bp-14, -0x1.f4ca1fcfb2acfp-17,
    0x1.b97e3f4e3294p-20, -0x1.5bfe5884bf7a5p-23, 0x1.d6e311c3d4824p-27, -0x1.ab136968f64a6p-31};
constexpr Coefficients erfNear{erfNearF32, erfNearF64};

// erf(x) = 1 - 2^P(x - 1), from 1 to 4 for f32 and to 6 for f64.
// Relative errors: 0.11 * 2^-24 and 0.13 * 2^-53.
constexpr double erfFarF32[] = {-0x1.558eaep+1, -0x1.e75318p+1, -0x1.376416p+0, -0x1.ea4282p-5,
                                0x1.d25044p-7,  -0x1.55fe8cp-9, 0x1.126822p-12};
constexpr double erfFarF64[] = {
    -0x1.558eada6637f3p+1,  -0x1.e75328fe78c1dp+1,  -0x1.37627e9b5e054p+0,  -0x1.eb3136849c2ecp-5,
    0x1.da5763d9a60b6p-7,   -0x1.7603d4cc0ec3cp-9,  0x1.670120091b63dp-12,  0x1.3e4831b11aabep-15,
    -0x1.493967615f8eep-15, 0x1.d45e4ad30313cp-17,  -0x1.9ceb13fff2a0fp-19, 0x1.38b70bc668ae5p-22,
    0x1.803b4621c25a6p-24,  -0x1.c1451e64db022p-25, 0x1.e6ff013e9dc12p-27,  -0x1.5317f0089a063p-29,
    0x1.33b623191db75p-32,  -0x1.4cde9c2ba5a0dp-36, 0x1.464145ecfe883p-41};
constexpr Coefficients erfFar{erfFarF32, erfFarF64};

// erfc(x) = exp(-x^2) (2 + u P(u - 1/2)) / (x + 2), u = x / (x + 2), until it underflows.
// Relative errors: 0.47 * 2^-24 and 0.15 * 2^-53.
constexpr double erfcF32[] = {-0x1.f4f31cp+0, 0x1.2a3f1ap+0,  -0x1.822bb4p-4,
                              -0x1.93e04p-2,  0x1.9cb554p-4,  0x1.ae9b24p-3,
                              -0x1.ffc18cp-6, -0x1.f7d4ccp-4, -0x1.8ef826p-6};
constexpr double erfcF64[] = {
    -0x1.f4f31c95a7114p+0, 0x1.2a3f2c40b0235p+0,  -0x1.8227b33fe25bdp-4, -0x1.93fdf28108c08p-2,
    0x1.9c7d895fc7fd1p-4,  0x1.b4bfd6901c4c3p-3,  -0x1.fa81b333a5669p-6, -0x1.385b8c86d970ap-3,
    -0x1.1a453f6720062p-5, 0x1.aa6f324f16913p-4,  0x1.6708766c4355fp-4,  -0x1.22443eb9f9e17p-5,
    -0x1.b59bfc598695p-4,  -0x1.9d8f368546869p-5, 0x1.04cf91969e04dp-4,  0x1.c9d673bc8e9fbp-4,
    0x1.5cc67499387abp-5,  -0x1.61fe5cf6dd4a8p-4, -0x1.33c8cf1fe1d05p-3, -0x1.1f4f29edf9fd4p-5,
    0x1.515728b622483p-3,  0x1.1fa5564da9d55p-3,  -0x1.34c27bed7ac77p-4, -0x1.98bf0d7d1aa47p-4};
constexpr Coefficients erfc{erfcF32, erfcF64};

// pi / 2 as a sum of three floats.
constexpr double halfPiF32[] = {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50};
constexpr double halfPiF64[] = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54,
                                -0x1.f1976b7ed8fbcp-110};
constexpr Coefficients halfPi{halfPiF32, halfPiF64};

// pi / 2 as a sum of f64s. Each but the last has 33 bits, so that its product with a
// whole number below 2^20 is exact. An f32 needs only the shorter sum.
constexpr double shortHalfPiF32[] = {0x1.921fb544p+0, 0x1.0b4611a626331p-34};
constexpr double shortHalfPiF64[] = {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                                     0x1.b839a252049c1p-104};
constexpr Coefficients shortHalfPi{shortHalfPiF32, shortHalfPiF64};

// The bits of 2 / pi. The binary point follows the first word.
constexpr uint64_t twoOverPi[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

// pi / 4 * 2^64.
constexpr uint64_t quarterPi = 0xc90fdaa22168c235;

} // namespace opsmith::fitted

#endif // OPSMITH_COMPILER_SCALARS_COEFFICIENTS_H
