// Gives a JPEG the metadata that a camera would.

const [ASCII, SHORT, LONG, UNDEFINED] = [2, 3, 4, 7];

export function segment(marker, ...parts) {
  const payload = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([0xff, marker]), number(payload.length + 2, 2), payload]);
}

export function withSegments(jpeg, ...segments) {
  return Buffer.concat([jpeg.subarray(0, 2), ...segments, jpeg.subarray(2)]);
}

export function exif({ orientation = 1, takenAt = "unknown", copyright = "nobody", isAdobeRgb, isLittleEndian }) {
  const details = [
    [0x9003, ASCII, `${takenAt}\0`],
    [0xa001, SHORT, isAdobeRgb ? 2 : 1],
  ];
  const main = [
    [0x0112, SHORT, orientation],
    [0x8298, ASCII, `${copyright}\0`],
    [0x8769, LONG, details],
  ];
  return segment(0xe1, "Exif\0\0", tiff(main, isLittleEndian));
}

/** Appends `second`, and lists it in an index under the class `kind`: 0 for undefined, and 2 for one of several views. */
export function withSecondPicture(first, second, kind) {
  const index = (offset) => {
    const entries = [0x030000, 0, 0, 0, kind << 16, second.length, offset, 0].map((field) => number(field, 4));
    return segment(0xe2, "MPF\0", tiff([[0xb002, UNDEFINED, Buffer.concat(entries)]]));
  };
  // Offsets count from the index's own header, which starts ten bytes into the file.
  return Buffer.concat([withSegments(first, index(first.length + index(0).length - 10)), second]);
}

function number(value, bytes, isLittleEndian) {
  const buffer = Buffer.alloc(bytes);
  buffer[isLittleEndian ? "writeUIntLE" : "writeUIntBE"](value, 0, bytes);
  return buffer;
}

/** Each entry is a tag, a type and a value: a number, more than four bytes, or the entries of another directory. */
function tiff(main, isLittleEndian) {
  const write = (value, bytes) => number(value, bytes, isLittleEndian);
  function directory(entries, start) {
    const [parts, extras] = [[write(entries.length, 2)], []];
    for (const [tag, type, value] of entries) {
      const offset = start + 6 + 12 * entries.length + Buffer.concat(extras).length;
      if (type !== SHORT) extras.push(type === LONG ? directory(value, offset) : Buffer.from(value));
      const field = type === SHORT ? Buffer.concat([write(value, 2)], 4) : write(offset, 4);
      parts.push(write(tag, 2), write(type, 2), write(type === SHORT || type === LONG ? 1 : value.length, 4), field);
    }
    return Buffer.concat([...parts, write(0, 4), ...extras]);
  }
  return Buffer.concat([Buffer.from(isLittleEndian ? "II" : "MM"), write(42, 2), write(8, 4), directory(main, 8)]);
}
