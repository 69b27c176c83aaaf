const NEWLINE = 0x0a;

/**
 * Gives a function that takes a stream's chunks and passes on its lines. A line over `longest` bytes
 * is cut just past that length, so it costs no memory and can still be told from one that fits.
 */
export function lineSplitter(longest: number, onLine: (line: Buffer) => void): (chunk: Buffer) => void {
  let pieces: Buffer[] = [];
  let size = 0;

  function keep(piece: Buffer): void {
    if (size > longest) return;
    pieces.push(piece);
    size += piece.length;
  }

  return (chunk) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      keep(chunk.subarray(start, end));
      onLine(Buffer.concat(pieces, Math.min(size, longest + 1)));
      pieces = [];
      size = 0;
      start = end + 1;
    }
    keep(chunk.subarray(start));
  };
}
