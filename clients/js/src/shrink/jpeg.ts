// Takes a JPEG apart into its picture and its metadata (ITU-T T.81, annex B).

type Bytes = Uint8Array<ArrayBuffer>;

export interface Jpeg {
  /** As the pixels are stored, before they are turned upright. */
  width: number;
  height: number;
  /** EXIF's number for how to turn them. */
  orientation: number;
  /** The segments that the service reads: EXIF, XMP, the colour profile and IPTC. */
  metadata: Bytes[];
  /** The rest of a valid file, after its start marker. */
  picture: Bytes[];
}

export const START_OF_IMAGE = new Uint8Array([0xff, 0xd8]);
const [END_OF_IMAGE, START_OF_SCAN, APP0, ADOBE] = [0xd9, 0xda, 0xe0, 0xee];
const [ORIENTATION_TAG, PICTURES_TAG] = [0x0112, 0xb002];
const METADATA = /^(Exif|http:\/\/ns\.adobe\.com\/xap\/1\.0\/|ICC_PROFILE|Photoshop 3\.0)\0/;

/** It throws unless the file is one picture that has its end marker, in colour and with square pixels, that browsers read as the service does. */
export function readJpeg(file: Bytes): Jpeg {
  const jpeg: Jpeg = { width: 0, height: 0, orientation: 0, metadata: [], picture: [] };
  let [scansAt, indexAt] = [0, 0];
  expect(file[0] === 0xff && file[1] === 0xd8);
  for (const [marker, start, end] of segments(file)) {
    const [segment, fields] = [file.subarray(start, end), new DataView(file.buffer, file.byteOffset + start)];
    const name = String.fromCharCode(...segment.subarray(4, 40));
    if (marker === END_OF_IMAGE) {
      expect(jpeg.width > 0 && !(indexAt && hasOtherPictures(file.subarray(indexAt), jpeg)));
      return { ...jpeg, picture: [...jpeg.picture, file.subarray(scansAt, end)] };
    }
    if (marker === START_OF_SCAN) scansAt ||= start;
    if (scansAt) continue;
    if (marker <= APP0 || marker === ADOBE) jpeg.picture.push(segment);
    else if (METADATA.test(name)) jpeg.metadata.push(segment);
    // These are the baseline, extended and progressive frames.
    if (marker >= 0xc0 && marker <= 0xc2 && segment[9] === 3) Object.assign(jpeg, frameSize(fields));
    if (name.startsWith("JFIF\0")) expect(fields.getUint16(12) === fields.getUint16(14));
    if (name.startsWith("Exif\0")) jpeg.orientation ||= findTag(segment.subarray(10), ORIENTATION_TAG).value;
    if (name.startsWith("MPF\0")) indexAt = start + 8;
  }
  // A browser would fill in what is missing, where the service refuses it.
  throw new Error("The JPEG is cut short.");
}

function expect(condition: boolean): void {
  if (!condition) throw new Error("This is not an ordinary JPEG.");
}

function* segments(file: Bytes): Generator<[marker: number, start: number, end: number]> {
  for (let at = file.indexOf(0xff); at >= 0; at = file.indexOf(0xff, at)) {
    const marker = file[at + 1] ?? 0;
    // These stand for a byte of data, for padding, or for a marker that has no segment.
    if (marker < 2 || marker === 0xff || (marker >= 0xd0 && marker <= 0xd8)) at += 1;
    else yield [marker, at, (at += marker === END_OF_IMAGE ? 2 : 2 + file[at + 2]! * 256 + file[at + 3]!)];
  }
}

function frameSize(frame: DataView): { width: number; height: number } {
  return { width: frame.getUint16(7), height: frame.getUint16(5) };
}

/** Looks in the first directory of data that has TIFF's structure. A missing tag has no values. */
function findTag(tiff: Bytes, tag: number): { count: number; value: number; uint32(at: number): number } {
  const [view, isLittleEndian] = [new DataView(tiff.buffer, tiff.byteOffset), tiff[0] === 0x49];
  const uint16 = (at: number): number => view.getUint16(at, isLittleEndian);
  const uint32 = (at: number): number => view.getUint32(at, isLittleEndian);
  for (let left = uint16(uint32(4)), at = uint32(4) + 2; left > 0; left--, at += 12) {
    const isShort = uint16(at + 2) === 3;
    if (uint16(at) === tag) return { count: uint32(at + 4), value: (isShort ? uint16 : uint32)(at + 8), uint32 };
  }
  return { count: 0, value: 0, uint32 };
}

/**
 * The service keeps the source of a file that holds several pictures, such as a stereo pair. The index (CIPA DC-007) also
 * lists previews and gain maps, which have a class of their own or another size.
 */
function hasOtherPictures(index: Bytes, { width, height }: Jpeg): boolean {
  const [ENTRY_BYTES, UNDEFINED_CLASS, MULTI_FRAME_CLASS] = [16, 0, 2];
  const { count, value: first, uint32 } = findTag(index, PICTURES_TAG);
  expect(count <= 100 * ENTRY_BYTES);
  for (let at = first + ENTRY_BYTES; at < first + count; at += ENTRY_BYTES) {
    const [kind, other] = [(uint32(at) >> 16) & 0xff, index.subarray(uint32(at + 8))];
    if (kind === MULTI_FRAME_CLASS) return true;
    for (const [marker, start] of kind === UNDEFINED_CLASS ? segments(other) : []) {
      if (marker < 0xc0 || marker > 0xc2) continue;
      const size = frameSize(new DataView(other.buffer, other.byteOffset + start));
      if (size.width === width && size.height === height) return true;
      break;
    }
  }
  return false;
}
