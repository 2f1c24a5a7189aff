#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "io/config/keys.hpp"
#include "io/text/ini.hpp"
#include "io/text/numbered_files.hpp"
#include "io/text/patterns.hpp"
#include "io/text/table.hpp"
#include "io/text/text_file.hpp"
#include "tests/support/scenes.hpp"

namespace tomonest::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Angles, AreReadAsPeopleAndScannersSaveThem) {
  for (const char* text :
       {"0\n0.5\n1\n1.5\n", "\uFEFFangle\r\n0\r\n0.5\r\n\r\n1\r\n1.5", "0, 0.5, 1, 1.5", "0;0,5;1;1,5",
        "0 5e-1 1.0 +1.5", "0,0\n0,5\n1,0\n1,5", "0\n0,5\n1\n1,5", "Proj\tAngle(deg)\n1: 0\n2: 0.5\n3: 1\n4: 1.5",
        "# made today\n0 # first\n.5\n1.\n1.5",
        "Scan of 12 May\n\nfile,angle,time\na.tif,0,3\nb.tif,0.5,4\nc.tif,1,9\nd.tif,1.5,11",
        "\"0\"\n\"0,5\"\n\"1\"\n\"1,5\"", "[0, 0.5, 1, 1.5]", "0,\n0.5,\n1,\n1.5,", "0,0.0\n1,0.5\n2,1.0\n3,1.5"}) {
    EXPECT_THAT(io::parse_angles(io::decode_text(text), "a"), ElementsAre(0, 0.5, 1, 1.5)) << text;
  }
}

TEST(Angles, TakeAUnitFromTheirOwnHeadingAlone) {
  for (const char* header :
       {"angle (rad)", "theta_rad", "AngleRad", "# radians", "angle [rad]", "Angles of this scan in radians"})
    EXPECT_NEAR(io::parse_angles(header + std::string("\n0\n3.14159265"), "a")[1], 180, 1e-5) << header;
  EXPECT_NEAR(io::parse_angles("angle/mrad\n0\n3141.59265", "a")[1], 180, 1e-5);
  EXPECT_NEAR(io::parse_angles("n angle [rad] time (s)\n1 0 7\n2 12.5663706 9", "a")[1], 720, 1e-5);
  for (const char* header :
       {"# neutron_radiography run 7", "# measured by Konrad", "Bio-Rad scanner", "Winkel in Grad"})
    EXPECT_EQ(io::parse_angles(header + std::string("\n0\n180"), "a")[1], 180) << header;
  EXPECT_EQ(io::parse_angles("angle,dose_rad\n0,1\n3,1", "a")[1], 3);
  EXPECT_THAT(refusal([] { io::parse_angles("Bio-Rad scanner\n0\n20\n40", "a"); }),
              testing::AllOf(HasSubstr("span 40 degrees"), HasSubstr("2292")));
}

TEST(Angles, FollowAHeadersWordsBeforeAnyIndex) {
  for (const char* header : {"angle time", "Angle (deg) Time (s)", "Rotation angle  Time", "# theta [deg] t [s]"})
    EXPECT_THAT(io::parse_angles(header + std::string("\n0 7.5\n1 8.1\n2 9.9"), "a"), ElementsAre(0, 1, 2)) << header;
  for (const char* header : {"Angle (deg)", "# Angle, degrees", "time angle"}) {
    for (const char* rows : {"\n1 0\n2 5\n3 10", "\n1,0\n2,5\n3,10"})
      EXPECT_THAT(io::parse_angles(std::string(header) + rows, "a"), ElementsAre(0, 5, 10)) << header;
  }
  EXPECT_THAT(io::parse_angles("angle_index,angle\n0,5\n1,7\n2,9", "a"), ElementsAre(5, 7, 9));
  EXPECT_THAT(refusal([] { io::parse_angles("n,time\n0,5.5\n1,7\n2,9", "a"); }), HasSubstr("calls one 'angle'"));
  EXPECT_THAT(refusal([] { io::parse_angles("angle_set;angle_read\n0;1\n1;2", "a"); }),
              HasSubstr("'angle_set' or of 'angle_read'"));
}

TEST(Angles, WithOneCommaALineAreDecimalOrIndexedOrRefused) {
  EXPECT_THAT(io::parse_angles("0,0255\n1,0108\n2,0016", "a"), ElementsAre(0.0255, 1.0108, 2.0016));
  EXPECT_THAT(io::parse_angles("0,0\n1,0\n2,0", "a"), ElementsAre(0, 1, 2));
  EXPECT_THAT(io::parse_angles("0,0\n1,5\n2,10", "a"), ElementsAre(0, 5, 10));
  EXPECT_THAT(io::parse_angles("Winkel\n0,1\n1,2\n2,4", "a"), ElementsAre(0.1, 1.2, 2.4));
  EXPECT_THAT(io::parse_angles("index,angle\n0,1\n1,2\n2,4", "a"), ElementsAre(1, 2, 4));
  EXPECT_THAT(io::parse_angles("1 0,5\n2 1,5\n3 2,5", "a"), ElementsAre(0.5, 1.5, 2.5));
  EXPECT_THAT(refusal([] { io::parse_angles("0,1\n1,2\n2,4", "a"); }),
              testing::AllOf(HasSubstr("1, 2, 4"), HasSubstr("0.1, 1.2, 2.4")));
  EXPECT_THAT(refusal([] { io::parse_angles("0,0\n1,5\n3,10", "a"); }), HasSubstr("2 columns"));
}

TEST(Angles, AreCountedBeforeTheyAreRead) {
  std::string text;
  for (Index i = 0; i < 2 * kMaxViews; ++i) text += "1\n";
  EXPECT_THAT(refusal([&] { io::parse_angles(text, "a"); }), HasSubstr("limit of 1000000"));
  std::replace(text.begin(), text.end(), '\n', ' ');
  EXPECT_THAT(refusal([&] { io::parse_angles(text, "a"); }), HasSubstr("limit of 1000000"));
}

TEST(Angles, ThatAreMalformedOrAmbiguousGetTheirLine) {
  EXPECT_THAT(refusal([] { io::parse_angles("angle\n0\n1\n2\n3x\n4", "a.txt"); }), HasSubstr("a.txt:5"));
  EXPECT_THAT(refusal([] { io::parse_angles("0\n1\nnan\n3", "a.txt"); }), HasSubstr("a.txt:3"));
  for (const char* first : {"nan", "0x", "1..5", "N/A", "O.5", "\uFF10"})
    EXPECT_THAT(refusal([&] { io::parse_angles(std::string("angle\n") + first + "\n1\n2", "a.txt"); }),
                HasSubstr("a.txt:2"));
  EXPECT_THAT(refusal([] { io::parse_angles("a.tif,nan\nb.tif,1\nc.tif,2", "a.txt"); }), HasSubstr("a.txt:1"));
  EXPECT_THAT(io::parse_angles("2024-05-01\n0\n1", "a"), ElementsAre(0, 1));
  EXPECT_THAT(refusal([] { io::parse_angles("5 0\n9 1\n7 2", "a.txt"); }), HasSubstr("calls one 'angle'"));
  EXPECT_THAT(refusal([] { io::parse_angles("index,angle\n0,\n1,\n2,", "a.txt"); }), HasSubstr("angles are missing"));
  EXPECT_THAT(refusal([] { io::parse_vectors("1 2 3", "v.txt"); }), HasSubstr("12 numbers"));
}

using Shifts = ShiftRows;

Shifts shifts_in(std::string_view text) { return io::parse_shifts(text, "s.csv").shifts; }

TEST(Shifts, AHeaderMayPutTheRowsFirst) {
  EXPECT_EQ(shifts_in("x,y\n5,2\n3,4"), (Shifts{{5, 2}, {3, 4}}));
  EXPECT_EQ(shifts_in("rows,columns\n5,2\n3,4"), (Shifts{{2, 5}, {4, 3}}));
  EXPECT_EQ(shifts_in("# view Y-Shift X-Shift\n0 5 2\n1 3 4"), (Shifts{{2, 5}, {4, 3}}));
  EXPECT_EQ(shifts_in("# the rows and then the columns\n5 2\n3 4"), (Shifts{{2, 5}, {4, 3}}));
  EXPECT_EQ(shifts_in("dy,dx\nnm,nm\n5,2\n3,4"), (Shifts{{2, 5}, {4, 3}}));
}

TEST(Shifts, AViewsNumberOrAngleIsNoShift) {
  EXPECT_EQ(shifts_in("view,dx\n0,2\n1,4"), (Shifts{{2, 0}, {4, 0}}));
  EXPECT_EQ(shifts_in("angle (deg);dy\n0;2\n0,5;4"), (Shifts{{0, 2}, {0, 4}}));
  EXPECT_EQ(shifts_in(",dx\n0,2\n1,4\n2,1\n3,1"), (Shifts{{2, 0}, {4, 0}, {1, 0}, {1, 0}}));
  EXPECT_EQ(shifts_in("dx,dy\n0,2\n1,4\n2,1\n3,1"), (Shifts{{0, 2}, {1, 4}, {2, 1}, {3, 1}}));
  EXPECT_THROW(shifts_in("view,shift\n0,2\n1,4"), InputError);
  EXPECT_THROW(shifts_in("0 2\n1 4\n2 1\n3 1"), InputError);
}

TEST(Shifts, NamedColumnsMayStandAmongOthers) {
  EXPECT_EQ(shifts_in("dy,view,score,dx,remark\n2,1,0.9,5,fine\n4,2,0.8,3,fine"), (Shifts{{5, 2}, {3, 4}}));
  EXPECT_THAT(refusal([] { shifts_in("dx,dy,view\n5,2,1\n3,4,0"); }), HasSubstr("do not rise by one"));
  for (const char* text : {"view,dx,dy\n0,2,\n1,4,", "view,dx,dy,turn_deg,tip_deg\n0,2,3,0.1,\n1,4,5,0.2,"})
    EXPECT_THAT(refusal([&] { shifts_in(text); }), HasSubstr("last column has no values"));
}

TEST(Shifts, AHeaderMayNameATurnATipAndTheStagesPlace) {
  EXPECT_EQ(shifts_in("Tip (mdeg);dy;stage_up_um;dx\n500;2;250;5"), (Shifts{{5, 2, 0, 0.5, 0, 0, 0.25}}));
  EXPECT_EQ(io::parse_shifts("dx,dy,stage_up_um\n5,2,1", "s.csv").unit_mm[0], std::nullopt);
  EXPECT_EQ(shifts_in("turn,dx,dy\n1,5,2"), (Shifts{{5, 2}}));
  EXPECT_THAT(refusal([] { shifts_in("dx,dy,stage_up\n5,2,1"); }), HasSubstr("needs a unit"));
  EXPECT_THAT(refusal([] { shifts_in("dx,dy,tip_deg,tip_rad\n5,2,1,1"); }), HasSubstr("tip_deg twice"));
  EXPECT_THAT(refusal([] { shifts_in("dx,tip_deg\n5,2"); }), HasSubstr("one dx and one dy"));
  for (const Shifts& rows : {Shifts{{0.1, -2}, {1, 3}}, Shifts{{0.1, -2, 0.5, 0, 1e-5}, {1, 3, 0, 0, 0, 0, 7}}})
    EXPECT_EQ(shifts_in(io::format_shifts(rows)), rows);
}

TEST(Shifts, AHeaderMayNameTheirUnit) {
  using Units = std::array<std::optional<double>, 2>;
  const auto units = [](const std::string& header) { return io::parse_shifts(header + "\n5,2\n3,4", "s.csv").unit_mm; };
  for (const char* header :
       {"dx_um,dy_um", "x (\u00B5m),y (\u03BCm)", "# shifts in micrometres\ndx,dy", "dx,dy\num,um", "dx,dy [um]"})
    EXPECT_EQ(units(header), (Units{1e-3, 1e-3})) << header;
  EXPECT_EQ(units("dy_mm,dx_px"), (Units{std::nullopt, 1}));
  EXPECT_EQ(units("# pixels of 6.5 um\ndx,dy"), Units{});
  EXPECT_THROW(units("# pixel shifts in um"), InputError);
}

TEST(Text, KeepsItsBytesUnlessItIsUtf16OrIsAskedToBeUtf8) {
  EXPECT_EQ(io::decode_text(std::string("\xFF\xFE\xB5\0m\0\r\0\n\0", 10)), "\u00B5m\n");
  EXPECT_EQ(io::decode_text(std::string("\0m\0\xB5", 4)), "m\u00B5");
  EXPECT_EQ(io::decode_text("\xB5m\rx"), "\xB5m\nx");
  EXPECT_EQ(io::as_utf8("\xB5m"), "\u00B5m");
  EXPECT_EQ(io::as_utf8("\u00B5m"), "\u00B5m");
}

TEST(Patterns, SortNaturallyAndNoticeGaps) {
  std::vector<std::string> names{"p10.tif", "P2.tif", "p1.5.tif", "p1.25.tif", "p1.tif"};
  std::sort(names.begin(), names.end(), io::natural_less);
  EXPECT_THAT(names, ElementsAre("p1.tif", "p1.25.tif", "p1.5.tif", "P2.tif", "p10.tif"));
  EXPECT_NO_THROW(io::require_unbroken_numbers({"s3_0.png", "s3_2.png", "s3_4.png"}));
  EXPECT_THAT(refusal([] {
                io::require_unbroken_numbers({"s3_08.png", "s3_10.png", "s3_14.png", "s3_16.png"});
              }),
              HasSubstr("number 12"));
}

std::vector<fs::path> by_value(std::vector<fs::path> files) {
  io::sort_by_numbers(files);
  return files;
}

TEST(Patterns, SortSignedAndDecimalNumbersByValue) {
  EXPECT_THAT(by_value({"t_0.tif", "t_-1.tif", "t_+2.tif", "t_-10.tif", "t_-1.5.tif"}),
              ElementsAre("t_-10.tif", "t_-1.5.tif", "t_-1.tif", "t_0.tif", "t_+2.tif"));
  EXPECT_THAT(by_value({"t1.tif", "t-1.tif", "t-2.tif"}), ElementsAre("t-2.tif", "t-1.tif", "t1.tif"));
  EXPECT_THAT(by_value({"p-10.tif", "p-2.tif"}), ElementsAre("p-2.tif", "p-10.tif"));
  EXPECT_THAT(by_value({"t1,5.tif", "t1,25.tif", "t1.tif"}), ElementsAre("t1.tif", "t1,25.tif", "t1,5.tif"));
  EXPECT_THAT(by_value({"r3.10.tif", "r3.1.tif", "r3.2.tif"}), ElementsAre("r3.1.tif", "r3.2.tif", "r3.10.tif"));
  EXPECT_THAT(refusal([] {
                io::require_unbroken_numbers({"t_-2.tif", "t_-1.tif", "t_1.tif", "t_2.tif"});
              }),
              HasSubstr("number 0"));
  EXPECT_THAT(refusal([] { io::require_one_order({"t_-1.tif", "t_-2.tif", "t_-3.tif"}); }), HasSubstr("minus"));
}

TEST(Patterns, WithTwoNumbersGiveEachFileItsOwnAngle) {
  const std::vector<fs::path> files{"a_0_0.tif", "a_42.5_2.tif", "a_111.25_1.tif", "a_153.7_3.tif"};
  Findings doubts;
  Warnings warnings;
  EXPECT_THAT(io::angles_for_files(files, {0, 42.5, 111.25, 153.7}, warnings.observer(), doubts),
              ElementsAre(0, 42.5, 111.25, 153.7));
  EXPECT_EQ(warnings.text, "");
  EXPECT_THAT(io::angles_for_files(files, {0, 111.25, 42.5, 153.7}, warnings.observer(), doubts),
              ElementsAre(0, 42.5, 111.25, 153.7));
  EXPECT_TRUE(doubts.empty());
  EXPECT_THAT(io::angles_for_files(files, {0, 20, 40, 60}, warnings.observer(), doubts), ElementsAre(0, 20, 40, 60));
  EXPECT_THAT(doubts.at(0).message, HasSubstr("another order"));
}

std::string config_refusal(const std::string& geometry) {
  return refusal([&] {
    io::Config(io::Document("projections: {files: a.tif}\ngeometry:\n  beam: parallel\n" + geometry, "c.yaml"));
  });
}

TEST(Config, ErrorsNameFileLineAndKey) {
  EXPECT_THAT(config_refusal("  pixel_size: 1"),
              testing::AllOf(HasSubstr("c.yaml:4: geometry.pixel_size"), HasSubstr("pixel_mm")));
  EXPECT_THAT(config_refusal("  rol_deg: 1"), HasSubstr("did you mean 'roll_deg'"));
  EXPECT_THAT(config_refusal("  beam: cone"), HasSubstr("c.yaml:4: duplicate key 'beam'"));
  EXPECT_THAT(config_refusal("  pixel_mm: .nan"),
              HasSubstr("c.yaml:4: geometry.pixel_mm: '.nan' is not a finite number"));
  EXPECT_THAT(config_refusal("  pixel_mm: FILL_IN"), HasSubstr("replace FILL_IN"));
  EXPECT_THAT(config_refusal("  angles_deg: {step: 1, arc: 2}"), HasSubstr("exactly one"));
  EXPECT_THAT(config_refusal("volume: {size: [1e6, 1, 1]}"), HasSubstr("32767"));
  EXPECT_THAT(config_refusal("volume: &a [*a]"), HasSubstr("nested too deeply"));
  EXPECT_THAT(refusal([] { io::Document(",#\n", "c.yaml"); }), HasSubstr("c.yaml:1: this is not valid YAML"));
  EXPECT_THAT(config_refusal("---\nvolume: {}"), HasSubstr("second YAML document"));
}

TEST(Config, TakesAliasesWithinLimits) {
  const io::Document document("a: &x [1, 2]\nb: {c: *x}\n", "c.yaml");
  EXPECT_EQ(document.find("b.c")->to_flow(), "[1, 2]");
  std::string bomb = "k0: &a0 [1, 1, 1, 1, 1, 1]\n";
  for (int i = 1; i < 12; ++i) bomb += fmt::format("k{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(refusal([&] { io::Document(bomb, "c.yaml"); }), HasSubstr("aliases repeat too much"));
  std::string list = "{a: [";
  for (Index i = 0; i <= kMaxViews; ++i) list += "1,";
  EXPECT_THAT(refusal([&] { io::Document(list + "]}", "c.yaml"); }), HasSubstr("c.yaml:1: it is past the limit"));
}

TEST(Config, NumbersAndPathsAreReadAsUsersMeanThem) {
  const io::Config config(io::Document(
      "projections: {files: \"new\\tomo\\a*.tif\", flats: raw\\f.tif}\ngeometry: {beam: Parallel, pixel_mm: 1e-3}\n"
      "volume: {size: [512.0, 1e2, 010]}\nreconstruction: {host_memory: 1.5GB}",
      "/scan/c.yaml"));
  EXPECT_EQ(config.projections.files[0], "/scan/new/tomo/a*.tif");
  EXPECT_EQ(config.projections.flats[0], "/scan/raw/f.tif");
  EXPECT_EQ(config.geometry.circular.pixel_width_mm, 0.001);
  EXPECT_THAT(config.grid.size, testing::Optional(ElementsAre(512, 100, 10)));
  EXPECT_EQ(config.settings.host_memory, 1'500'000'000);
}

TEST(Config, HasTheDefaultsThatTheLibraryHas) {
  const io::Config read(io::Document("projections: {files: a.tif}\ngeometry: {vectors: v.txt}", "c.yaml"));
  io::Config library;
  library.geometry.vectors = read.geometry.vectors;
  library.corrections.values = Values::intensity;  // files hold counts, and the library's arrays line integrals
  int compared = 0;
  for (const io::Key& key : io::config_keys()) {
    if (key.fallback.empty() || key.binding.write == nullptr) continue;
    EXPECT_EQ(key.binding.write(read).to_flow(), key.binding.write(library).to_flow()) << key.name;
    ++compared;
  }
  EXPECT_GE(compared, 18);
}

TEST(Config, EachDefaultIsOfItsKeysType) {
  for (const io::Key& key : io::config_keys()) {
    if (key.fallback.empty()) continue;
    const io::Document document("value: " + key.fallback, "table");
    EXPECT_NO_THROW(check(io::Field(document)["value"], key.type)) << key.name;
  }
}

TEST(Ini, KeepsSectionsApartAndIgnoresCaseAndPadding) {
  const io::Ini ini("[A]\n  Key = 1,5 \nEmpty=\n[b]\nKEY=2\nbad=x", "s.pca");
  EXPECT_EQ(ini.number("a", "key"), 1.5);
  EXPECT_EQ(ini.number("B", "Key"), 2);
  EXPECT_EQ(ini.number("a", "empty"), std::nullopt);
  EXPECT_THAT(refusal([&] { ini.number("b", "bad"); }), HasSubstr("s.pca:6"));
}

}  // namespace
}  // namespace tomonest::test
