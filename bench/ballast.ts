const PIECE_BYTES = 64 * 2 ** 20;
const LEAD_BYTES = 4 * PIECE_BYTES;

/**
 * A virtual machine may hand its free memory back to its host, and then pays for the first touch of every page.
 * That cost lands on whichever process is near, and varies tenfold between runs. So the memory that a run's page
 * cache will take is touched beforehand, and freed just ahead of the run's progress, from 0 to 1.
 */
export function ballast(sizeBytes: number): (progress: number) => void {
  const count = Math.ceil(sizeBytes / PIECE_BYTES);
  const pieces = Array.from({ length: count }, () => Buffer.allocUnsafeSlow(PIECE_BYTES).fill(1).buffer);
  return (progress) => {
    while (pieces.length > 0 && pieces.length * PIECE_BYTES > (1 - progress) * sizeBytes - LEAD_BYTES) {
      pieces.pop()?.transfer(0);
    }
  };
}
