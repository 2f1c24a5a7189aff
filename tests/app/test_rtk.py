"""Against RTK itself."""

import numpy as np
import pytest
from conftest import need

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def rtk_scan(scan, turns=1, rise=0, radius=0, **offsets):
    """Writes RTK's XML and its projections of a ball with a bead, and returns what its FDK needs."""
    itk = need("itk")
    rtk = itk.RTK
    image = itk.Image[itk.F, 3]

    def blank(size, spacing, origin):
        return rtk.ConstantImageSource[image].New(Size=size, Spacing=spacing, Origin=origin, Constant=0.0)

    names = "projection_x", "projection_y", "out_of_plane", "in_plane", "source_x", "source_y"
    geometry = rtk.ThreeDCircularProjectionGeometry.New()
    geometry.SetRadiusCylindricalDetector(radius)
    for angle in range(0, 360 * turns, 2):
        height = dict.fromkeys(("projection_y", "source_y"), rise * (angle / 360 - turns / 2))
        geometry.AddProjection(200, 400, angle, *(offsets.get(name, 0) + height.get(name, 0) for name in names))
    writer = rtk.ThreeDCircularProjectionGeometryXMLFileWriter.New()
    writer.SetFilename(str(scan.folder / "geometry.xml"))
    writer.SetObject(geometry)
    writer.WriteFile()
    source = blank([140, 130, 180 * turns], [0.9, 1.0, 1.0], [-61.0, -66.0, 0.0])
    source.Update()
    projections = source.GetOutput()
    x, y, z = scan.bead_mm
    for center, size in (([0, 0, 0], 21), ([x, z, -y], 3)):
        ball = rtk.RayEllipsoidIntersectionImageFilter[image, image].New(
            Input=projections, Geometry=geometry, Density=0.02, Center=center, Axis=[size] * 3
        )
        ball.Update()
        projections = ball.GetOutput()
    itk.imwrite(projections, str(scan.folder / "stack.mha"))
    fdk = rtk.FDKConeBeamReconstructionFilter[image].New(Geometry=geometry)
    grid = blank([72] * 3, [0.5] * 3, [-17.75] * 3)
    grid.Update()
    fdk.SetInput(0, grid.GetOutput())
    fdk.SetInput(1, projections)
    (scan.folder / "scan.yaml").write_text(
        "projections: {files: stack.mha, values: line_integrals}\ngeometry: {rtk: geometry.xml}\n"
        "volume: {size: [72, 72, 72], voxel_mm: 0.5}\n"
    )
    return itk, fdk


def test_our_volume_is_within_one_percent_of_rtks(scan):
    itk, fdk = rtk_scan(scan)
    fdk.Update()
    itk.imwrite(fdk.GetOutput(), str(scan.folder / "rtk.mha"))
    scan.volume()
    error = scan.json("diff", "volume.mha", "rtk.mha", "--axes", "x,-z,y", "--tolerance", 0.01)["relative_rmse"]
    print(error)
    assert 0 < error < 0.01


@pytest.mark.parametrize(
    "geometry",
    [
        {"projection_x": 3, "projection_y": -2, "out_of_plane": 3, "in_plane": 4, "source_x": 1.5, "source_y": -1},
        {"radius": 400, "projection_x": 3, "projection_y": -2},
        {"radius": 300, "projection_x": 3},
        {"turns": 2, "rise": 50},
        {"turns": 2, "rise": -50, "radius": 400},
    ],
)
def test_offsets_angles_cylinders_and_helices_reconstruct_in_the_right_place(scan, geometry):
    rtk_scan(scan, **geometry)
    volume = scan.volume()
    assert scan.bead_position(volume, 0.5, -17.75) == pytest.approx(scan.bead_mm, abs=0.05)
    assert np.median(volume[26:46, 26:46, 26:46]) == pytest.approx(0.02, rel=0.005)


@pytest.mark.parametrize("radius", [0, 300])
def test_from_rtk_projects_as_rtk_does(scan, package, radius):
    rtk_scan(scan, radius=radius, projection_x=3, in_plane=4, source_y=-1)
    geometry = package.from_rtk(scan.folder / "geometry.xml", (130, 140), pixel_mm=(0.9, 1), origin_mm=(-61, -66))
    z, y, x = np.indices((48, 48, 48)) - 23.5
    balls = (((0, 0, 0), 21), (scan.bead_mm, 3))
    volume = sum(0.02 * np.clip(r + 0.5 - np.hypot(np.hypot(x - a, y - b), z - c), 0, 1) for (a, b, c), r in balls)
    ours = package.XrayTransform(geometry, package.Grid((48, 48, 48), 1), device="cpu")[::45] @ volume
    theirs = package.read_volume(scan.folder / "stack.mha")[::45]
    assert ours.sum((1, 2)) == pytest.approx(theirs.sum((1, 2)), rel=0.002)
    for places in np.indices((130, 140)):
        centroids = [(views * places).sum((1, 2)) / views.sum((1, 2)) for views in (ours, theirs)]
        assert centroids[0] == pytest.approx(centroids[1], abs=0.02)
