#include <fitsio.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "io/file.hpp"
#include "io/image/adapters.hpp"
#include "io/image/raw.hpp"
#include "reconstruction/core/error.hpp"

namespace tomonest::io {
namespace {

/// The first image of a file. CFITSIO serves a handle to one thread, so each read opens its own.
class FitsFile {
 public:
  explicit FitsFile(const fs::path& path) : path_(path) {
    File::open(path);
    fitsfile* file = nullptr;
    // Unlike CFITSIO's other functions, this takes no character of a name for a command.
    call([&](int* status) { fits_open_diskfile(&file, path.c_str(), READONLY, status); });
    file_.reset(file);
    for (int kind = IMAGE_HDU; kind != IMAGE_HDU || dimensions() == 0;) {
      int status = 0;
      if (fits_movrel_hdu(file, 1, &kind, &status) != 0) fail("it holds no image");
    }
  }

  ImageInfo info() const {
    ImageInfo info{.format = "FITS"};
    std::vector<LONGLONG> sides(dimensions());
    call([&](int* status) { fits_get_img_sizell(file_.get(), static_cast<int>(sides.size()), sides.data(), status); });
    for (std::size_t axis = 0; axis < sides.size(); ++axis) {
      if (axis >= 3 && sides[axis] != 1) fail(fmt::format("it has {} axes, and a stack has at most 3", sides.size()));
      if (axis < 3) info.size[axis] = sides[axis];
    }
    require_within_limits(info, path_);
    int kind = 0;
    call([&](int* status) { fits_get_img_equivtype(file_.get(), &kind, status); });
    const Type* known = type_of(kind);
    info.type = known != nullptr ? known->type : PixelType::float64;
    if (blank() && is_integer(info.type)) info.type = bytes_of(info.type) < 4 ? PixelType::float32 : PixelType::float64;
    // A picture's first row is its top one.
    info.orientation.flip_rows = lower_case(text("ROWORDER")) == "bottom-up";
    return info;
  }

  /// The stored integer that marks an undefined pixel.
  std::optional<double> blank() const {
    if (stored_kind() < 0) return std::nullopt;
    return number("BLANK") ? number("BLANK") : number("ZBLANK");
  }

  std::optional<double> number(const char* key) const {
    int status = 0;
    double value = 0;
    return fits_read_key_dbl(file_.get(), key, &value, nullptr, &status) == 0 ? std::optional(value) : std::nullopt;
  }

  /// The pixels as they are stored, unless only CFITSIO can read them. It would fail where a camera has not filled the
  /// last block.
  std::unique_ptr<Image> stored_pixels() const {
    const Type* type = type_of(stored_kind());
    if (coded_rows() > 0 || type == nullptr) return nullptr;
    ImageInfo stored = info();
    stored.type = type->type;
    return open_payload(stored, {.path = path_, .offset = data_bytes().begin, .big_endian = true, .stays_open = false},
                        path_);
  }

  /// CFITSIO finds that out only when it reads there.
  void require_whole() const {
    const Index end = data_bytes().end;
    const Index size = File::open(path_).size();
    if (size < end) fail(fmt::format("the header claims {} bytes, but the file holds {}; is it cut short?", end, size));
  }

  /// The rows of a compressed tile, or 0.
  Index coded_rows() const {
    int status = 0;
    long rows = 1;
    if (fits_is_compressed_image(file_.get(), &status) == 0) return 0;
    fits_read_key_lng(file_.get(), "ZTILE2", &rows, nullptr, &status);
    return std::clamp<Index>(rows, 1, kMaxSide);
  }

  /// With BZERO and BSCALE applied, and NaN for an undefined pixel.
  void read(const Box& box, PixelType type, void* out) const {
    std::vector<long> first(std::max(dimensions(), 3), 1);
    std::vector<long> last = first;
    std::vector<long> steps = first;
    for (int axis = 0; axis < 3; ++axis) {
      first[axis] = box[axis].begin + 1;
      last[axis] = box[axis].end;
    }
    const int code =
        std::find_if(kTypes.begin(), kTypes.end(), [&](const Type& known) { return known.type == type; })->code;
    float float_nan = NAN;
    double double_nan = NAN;
    void* undefined = type == PixelType::float32 ? static_cast<void*>(&float_nan) : &double_nan;
    int any_undefined = 0;
    call([&](int* status) {
      fits_read_subset(file_.get(), code, first.data(), last.data(), steps.data(),
                       is_integer(type) ? nullptr : undefined, out, &any_undefined, status);
    });
  }

 private:
  /// CFITSIO's names for an image's type and for a buffer's.
  struct Type {
    PixelType type;
    int kind, code;
  };
  static constexpr std::array kTypes{
      Type{PixelType::uint8, BYTE_IMG, TBYTE},      Type{PixelType::int8, SBYTE_IMG, TSBYTE},
      Type{PixelType::uint16, USHORT_IMG, TUSHORT}, Type{PixelType::int16, SHORT_IMG, TSHORT},
      Type{PixelType::uint32, ULONG_IMG, TUINT},    Type{PixelType::int32, LONG_IMG, TINT},
      Type{PixelType::float32, FLOAT_IMG, TFLOAT},  Type{PixelType::float64, DOUBLE_IMG, TDOUBLE}};

  struct Closer {
    void operator()(fitsfile* file) const {
      int status = 0;
      fits_close_file(file, &status);
    }
  };

  static const Type* type_of(int kind) {
    const auto* found = std::ranges::find(kTypes, kind, &Type::kind);
    return found != kTypes.end() ? found : nullptr;
  }

  /// BITPIX, which is negative for floats.
  int stored_kind() const {
    int kind = 0;
    call([&](int* status) { fits_get_img_type(file_.get(), &kind, status); });
    return kind;
  }

  Range data_bytes() const {
    LONGLONG header = 0;
    LONGLONG start = 0;
    LONGLONG end = 0;
    call([&](int* status) { fits_get_hduaddrll(file_.get(), &header, &start, &end, status); });
    return {start, end};
  }

  /// Empty if it is absent.
  std::string text(const char* key) const {
    int status = 0;
    std::array<char, FLEN_VALUE> value{};
    fits_read_key_str(file_.get(), key, value.data(), nullptr, &status);
    return value.data();
  }

  int dimensions() const {
    int count = 0;
    call([&](int* status) { fits_get_img_dim(file_.get(), &count, status); });
    return count;
  }

  template <class Call>
  void call(const Call& function) const {
    int status = 0;
    function(&status);
    if (status == 0) return;
    std::array<char, FLEN_STATUS> text{};
    fits_get_errstatus(status, text.data());
    fail(fmt::format("it cannot be read as FITS: {}", text.data()));
  }

  [[noreturn]] void fail(const std::string& message) const { throw InputError(path_.string() + ": " + message); }

  fs::path path_;
  std::unique_ptr<fitsfile, Closer> file_;
};

class FitsImage : public Image {
 public:
  FitsImage(const FitsFile& file, const fs::path& path)
      : Image(file.info(), path), path_(path), coded_rows_(file.coded_rows()) {
    file.require_whole();
  }

  void read(const Box& box, void* out) const override {
    const FitsFile file(path_);
    if (file.info().size != info().size) throw InputError(path_.string() + " has changed since it was opened");
    file.read(box, info().type, out);
  }

  Index coded_rows() const override { return coded_rows_; }
  std::vector<fs::path> files() const override { return {path_}; }

 private:
  fs::path path_;
  Index coded_rows_;
};

}  // namespace

std::unique_ptr<Image> open_fits(const fs::path& path) {
  const FitsFile file(path);
  std::unique_ptr<Image> stored = file.stored_pixels();
  if (!stored) return std::make_unique<FitsImage>(file, path);
  const ValueScale scale{.slope = file.number("BSCALE").value_or(1), .intercept = file.number("BZERO").value_or(0)};
  if (scale.is_identity() && !file.blank()) return stored;
  return with_values(std::move(stored), file.info(), [scale, blank = file.blank().value_or(NAN)](double number) {
    return number == blank ? NAN : number * scale.slope + scale.intercept;
  });
}

}  // namespace tomonest::io
