"""A made-up chain, and writers that save it as each instrument does."""

import struct
import zipfile
from xml.sax.saxutils import escape

import numpy as np
from scipy.integrate import cumulative_trapezoid

BIAS = np.linspace(-60, 60, 121)
SPACING = 0.8


def chain(n_sites=4, bias=BIAS):
    """Site × bias, with steps that tell every site from every other."""
    steps = 12 + 30 * np.linspace(0, 1, n_sites)[:, None]
    return 1e-12 * (2 + np.tanh((np.abs(bias) - steps) / 3) + 0.1 * np.tanh(np.abs(bias) - 50))


def current(didv, bias=BIAS):
    total = cumulative_trapezoid(didv, bias, initial=0)
    return total - np.interp(0, bias, total)


def place(site):
    """In nm, on a slanted line."""
    return 20 + 0.6 * SPACING * site, -5 - 0.8 * SPACING * site


def rows(columns, separator="\t"):
    return [separator.join(f"{value:.9E}" for value in row) for row in zip(*columns, strict=True)]


def write_table(path, columns):
    path.write_text("\n".join([",".join(columns), *rows(columns.values(), ",")]) + "\n")
    return path


def write_long(path, didv, bias=BIAS, sites=None, headings=("site", "bias_meV", "didv")):
    sites = np.arange(1, len(didv) + 1) if sites is None else sites
    columns = np.repeat(sites, len(bias)), np.tile(bias, len(didv)), np.ravel(didv)
    return write_table(path, dict(zip(headings, columns, strict=True)))


def lock_in_channels(didv, bias=BIAS):
    noise = np.random.default_rng(0).normal(size=len(bias))
    return {
        "Current (A)": current(didv, bias),
        "LI Demod 1 X (A)": didv,
        "LI Demod 1 Y (A)": 50 * didv.max() * noise,
    }


def write_dat(path, didv, xy=None, bias=BIAS, channels=None, header=None):
    entries = {"Experiment": "bias spectroscopy"}
    if xy:
        entries |= {"X (m)": f"{xy[0]:.4f}E-9", "Y (m)": f"{xy[1]:.4f}E-9"}
    columns = {"Bias calc (V)": bias / 1e3, **(channels or lock_in_channels(didv, bias))}
    lines = [f"{key}\t{value}\t" for key, value in (entries | (header or {})).items()]
    lines += ["", "[DATA]", "\t".join(columns), *rows(columns.values()), ""]
    path.write_bytes("\r\n".join(lines).encode("cp1252"))
    return path


def grid_header(shape, points, more=()):
    lines = [
        f'Grid dim="{shape[0]} x {shape[1]}"',
        "Grid settings=0;0;5E-9;5E-9;0",
        'Sweep Signal="Bias (V)"',
        'Fixed parameters="Sweep Start;Sweep End"',
        'Experiment parameters="X (m);Y (m);Z (m)"',
        "# Parameters (4 byte)=5",
        f"Experiment size (bytes)={12 * points}",
        f"Points={points}",
        'Channels="Current (A);LI Demod 1 X (A);LI Demod 1 Y (A)"',
        *more,
        ":HEADER_END:",
        "",
    ]
    return "\r\n".join(lines).encode()


def grid_pixel(didv, xy, height=0.0, bias=BIAS):
    parameters = [bias[0] / 1e3, bias[-1] / 1e3, xy[0] * 1e-9, xy[1] * 1e-9, height * 1e-9]
    values = np.concatenate([parameters, *lock_in_channels(didv, bias).values()])
    return values.astype(">f4").tobytes()


def write_3ds(path, didv, xy=None, shape=None, heights=None, bias=BIAS, more=()):
    xy = [place(site) for site in range(len(didv))] if xy is None else xy
    heights = np.zeros(len(didv)) if heights is None else heights
    pixels = (grid_pixel(*pixel, bias) for pixel in zip(didv, xy, heights, strict=True))
    path.write_bytes(grid_header(shape or (len(didv), 1), len(bias), more) + b"".join(pixels))
    return path


def write_vert(path, didv, xy, bias=BIAS, z=0.0):
    header = "[ParVERT32]\r\nTitel / Titel=4 K, 50 µV\r\nT-STM:=4.6\r\n".encode("cp1252")
    index = np.arange(len(bias))
    columns = index, bias, z + 0 * bias, 0 * bias, current(didv, bias) * 1e12, didv
    lines = ["", "DATA", f"{len(bias)} 0 0 3 7 2 3 {xy[0]:.4f} {xy[1]:.4f}", *rows(columns), ""]
    path.write_bytes(header.ljust(2048, b"\0") + "\r\n".join(lines).encode())
    return path


def write_older_vert(path, didv, dac=(0, 0), bias=BIAS, header=(), mask=True, amperes=None):
    """Positions are DAC steps. With no mask of channels, it is the oldest layout."""
    index, zero = np.arange(len(bias)), 0 * bias
    amperes = current(didv, bias) * 1e12 if amperes is None else amperes
    columns = (bias, zero, amperes, didv) if mask else (amperes, didv, bias, *[zero] * 9)
    lines = ["[ParVERT30]" if mask else "[Parameter]", "Dacto[A]xy=0.0005", *header, "", "DATA"]
    lines += [f"{len(bias)} {dac[0]} {dac[1]}{' 3' * mask}", *rows([index, *columns]), ""]
    path.write_text("\r\n".join(lines))
    return path


def write_matrix(path, signal, xy, bias=BIAS, channel="Aux1(V) [V]"):
    there_and_back = np.r_[bias, bias[::-1]] / 1e3, np.r_[signal, signal[::-1]]
    lines = [
        "# Single Point Spectroscopy",
        f"# Ramp start value                {bias[0] / 1e3:.3e} V",
        "# Varied-Z spectroscopy           No",
        f"# Channel name and data unit      {channel}",
        f"# Sample position                 {xy[0]:.3e}, {xy[1]:.3e} [nm]",
        *rows(there_and_back, "      "),
        "",
    ]
    path.write_text("\n".join(lines))
    return path


def write_sm4(path, didv, xy=None, bias=BIAS, unit="V", recorded=None, floats=False):
    """A sweep per row of `didv`. Points where `recorded` is false are zero, as after an abort."""
    xy = [place(site) for site in range(len(didv))] if xy is None else xy
    pages = {"LIA Current": didv, "Current": np.array([current(row, bias) for row in didv])}
    head = struct.pack("<H36s3I8x", 56, "STiMage 005.006 1".encode("utf-16-le"), 2, 1, 12)
    head += struct.pack("<3I", 1, 70, 16) + struct.pack("<2I8x3I", 2, 1, 2, 98, 112)
    index, body = b"", b""
    for name, values in pages.items():
        start = 98 + 112 + len(body)
        scale = np.float32(np.abs(values).max() / 2**30)
        counts = np.round(values / float(scale)) * (True if recorded is None else recorded)
        if floats:
            scale, counts = 1, values
        texts = [name, *[""] * 6, unit, "", "A"]
        strings = b"".join(struct.pack("<H", len(t)) + t.encode("utf-16-le") for t in texts)
        places = b"".join(struct.pack("<7f", 0, x * 1e-9, y * 1e-9, 0, 0, 0, 0) for x, y in xy)
        page = struct.pack(
            "<2H3I8x2I24x", 180, 10, 38, 0, 13 if floats else 7, len(bias), len(didv)
        )
        page += struct.pack("<7f", (bias[1] - bias[0]) / 1e3, 1, scale, 0, bias[0] / 1e3, 0, 0)
        page += struct.pack("<28xI64x", 2)
        page += struct.pack("<6I", 10, start + 204, len(strings), 8, start + 204 + len(strings), 28)
        page += strings + places
        index += struct.pack("<16x4I", 1, 0, 2, 6)
        index += struct.pack("<6I", 3, start, 180, 4, start + len(page), 4 * counts.size)
        body += page + counts.astype("<f4" if floats else "<i4").tobytes()
    path.write_bytes(head + index + body)
    return path


def write_xlsx(path, sheets, extent="A1:Z999"):
    """Each sheet is a list of rows, whose cells are text, numbers or None."""
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def links(*pairs):
        items = (f'<Relationship Id="r{n}" Type="{kinds}/{k}" Target="{t}"/>' for n, k, t in pairs)
        space = "http://schemas.openxmlformats.org/package/2006/relationships"
        return f'<Relationships xmlns="{space}">{"".join(items)}</Relationships>'

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return "<c/>" if value is None else f"<c><v>{value}</v></c>"

    with zipfile.ZipFile(path, "w") as book:
        listed = (f'<sheet name="{s}" sheetId="{n}" r:id="r{n}"/>' for n, s in enumerate(sheets, 1))
        listed = f"<sheets>{''.join(listed)}</sheets>"
        book.writestr("xl/workbook.xml", f'<workbook {main} xmlns:r="{kinds}">{listed}</workbook>')
        book.writestr("_rels/.rels", links((1, "officeDocument", "xl/workbook.xml")))
        parts = [(n, "worksheet", f"worksheets/{n}.xml") for n in range(1, len(sheets) + 1)]
        book.writestr("xl/_rels/workbook.xml.rels", links(*parts))
        for (_, _, name), table in zip(parts, sheets.values(), strict=True):
            body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in table)
            body = f'<dimension ref="{extent}"/><sheetData>{body}</sheetData>'
            book.writestr(f"xl/{name}", f"<worksheet {main}>{body}</worksheet>")
    return path


def write_ibw(path, values, scales, order="<", version=5):
    """`scales` has a start, a step and a unit for each dimension."""
    data = np.asarray(values, order + "f8").tobytes("F")
    starts, steps, units = zip(*[*scales, *[(0, 1, "")] * 4][:4], strict=True)
    units = [unit.encode() for unit in units]
    if version == 2:
        head = struct.pack(order + "hi10x", 2, 126 + len(data))
        wave = 4, b"didv", units[0], values.size, steps[0], starts[0]
        content = head + struct.pack(order + "h4x20s12x4si2x2d46x", *wave) + data + bytes(16)
    else:
        long = [unit * (len(unit) > 3) for unit in units]
        head = struct.pack(order + "h2x8i28x", 5, 320 + len(data), 0, 4, 0, *map(len, long))
        short = [unit * (len(unit) <= 3) for unit in units]
        wave = values.size, 4, b"didv", *[*values.shape, 0, 0, 0][:4], *steps, *starts, *short
        content = head + struct.pack(order + "12xih10x32s8x4i8d4x4s4s4s4s152x", *wave)
        content += data + b"note" + b"".join(long)
    path.write_bytes(content)
    return path


FORMATS = ("dat", "VERT", "matrix", "3ds", "sm4")


def write_chain(folder, kind, didv, bias=BIAS):
    """The path to read. Files are numbered against the order of the sites, but for the first."""
    if kind in ("3ds", "sm4"):
        return {"3ds": write_3ds, "sm4": write_sm4}[kind](folder / f"line.{kind}", didv, bias=bias)
    folder = folder / kind
    folder.mkdir()
    visits = list(range(len(didv)))
    visits[1:3] = visits[1:3][::-1]
    for counter, site in enumerate(visits, 41):
        if kind == "matrix":
            write_matrix(folder / f"{counter}.Aux1.txt", didv[site], place(site), bias)
            amperes = current(didv[site], bias)
            write_matrix(folder / f"{counter}.I.txt", amperes, place(site), bias, "I(V) [A]")
        else:
            write = write_dat if kind == "dat" else write_vert
            write(folder / f"Spectrum{counter:03}.{kind}", didv[site], place(site), bias)
    return folder
