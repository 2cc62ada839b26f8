#include "compiler/explain/Plot.h"
#include "compiler/explain/Words.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace opsmith::explaining {
namespace {

constexpr double width = 720, height = 440, left = 70, right = 690, top = 60, bottom = 390;

struct Series {
  StringLiteral name, colour, dashes;
  double Measurement::*seconds;
};
constexpr Series series[] = {
    {"the call", "#0b57d0", "none", &Measurement::seconds},
    {"memory limit", "#c25100", "6 4", &Measurement::memorySeconds},
    {"arithmetic limit", "#3c7d3e", "2 4", &Measurement::arithmeticSeconds}};

/// A logarithmic axis, which spans the values that it has been shown.
struct Scale {
  double from, to; ///< In pixels.
  double least = HUGE_VAL, most = -HUGE_VAL;

  void include(double value) {
    least = std::min(least, std::log10(value));
    most = std::max(most, std::log10(value));
  }
  double place(double value) const {
    return from + (to - from) * (most > least ? (std::log10(value) - least) / (most - least) : 0.5);
  }
};

} // namespace

static void label(raw_ostream &svg, double x, double y, StringRef anchor, StringRef text,
                  StringRef colour = "#222") {
  svg << formatv(R"(<text x="{0:F1}" y="{1:F1}" text-anchor="{2}" fill="{3}">)", x, y, anchor,
                 colour);
  printHTMLEscaped(text, svg);
  svg << "</text>\n";
}

static void rule(raw_ostream &svg, double x1, double y1, double x2, double y2) {
  svg << formatv(R"(<path d="M{0:F1} {1:F1}L{2:F1} {3:F1}" stroke="#ddd"/>)", x1, y1, x2, y2)
      << '\n';
}

std::string plot(ArrayRef<Measurement> sweep, StringRef title, StringRef sizeName) {
  auto points = filter_to_vector<0>(sweep, [](const Measurement &each) { return each.size > 0; });
  sort(points, [](const Measurement &a, const Measurement &b) { return a.size < b.size; });
  Scale across{left, right}, up{bottom, top};
  for (const Measurement &point : points) {
    across.include(point.size);
    for (const Series &each : series)
      if (point.*each.seconds > 0)
        up.include(point.*each.seconds);
  }
  up.least = std::floor(up.least);
  up.most = std::ceil(up.most);

  std::string text;
  raw_string_ostream svg(text);
  svg << formatv(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:F0}" height="{1:F0}" )"
                 R"(font-family="sans-serif" font-size="13"><rect width="100%" height="100%" )"
                 R"(fill="white"/>)",
                 width, height)
      << '\n';
  label(svg, left, 22, "start", ("The time of " + title).str());
  label(svg, (left + right) / 2, height - 10, "middle", sizeName);
  for (int power = points.empty() ? 0 : static_cast<int>(up.least); power <= up.most; ++power) {
    double seconds = std::pow(10, power), y = up.place(seconds);
    rule(svg, left, y, right, y);
    label(svg, left - 8, y + 4, "end", quantity(seconds, "s"));
  }
  constexpr double labelWidth = 60;
  double labelled = -labelWidth;
  for (const Measurement &point : points)
    if (double x = across.place(point.size); x >= labelled + labelWidth) {
      rule(svg, x, top, x, bottom);
      label(svg, labelled = x, bottom + 18, "middle",
            formatv("{0}", format("%.15g", point.size)).str());
    }
  for (auto [number, each] : enumerate(series)) {
    label(svg, left + 130 * static_cast<double>(number), 44, "start", each.name, each.colour);
    svg << formatv(R"(<polyline fill="none" stroke="{0}" stroke-width="2" stroke-dasharray="{1}" )"
                   R"(points=")",
                   each.colour, each.dashes);
    std::string dots;
    for (const Measurement &point : points)
      if (double seconds = point.*each.seconds; seconds > 0) {
        double x = across.place(point.size), y = up.place(seconds);
        svg << formatv("{0:F1},{1:F1} ", x, y);
        dots += formatv(R"(<circle cx="{0:F1}" cy="{1:F1}" r="3" fill="{2}"/>)", x, y, each.colour);
      }
    svg << "\"/>\n" << dots << '\n';
  }
  svg << "</svg>\n";
  return text;
}

} // namespace opsmith::explaining
