// A consumer that hands each message to worker `abs(key.hashCode()) % N`, and polls again when all are done.

export const DEFAULT_POLL_SIZE = 500;

export function javaHash(text: string): number {
  let hash = 0;
  for (let index = 0; index < text.length; index++) hash = (Math.imul(hash, 31) + text.charCodeAt(index)) | 0;
  return hash;
}

/** Negative for the one hash whose absolute value overflows, as it is in Java. */
export function workerOf(hash: number, workers: number): number {
  return ((Math.abs(hash) | 0) % workers) | 0;
}

export interface Simulation {
  workers: number;
  /** Messages per worker. */
  loads: number[];
  /** The busiest worker's load over an even share. One is perfect. */
  imbalance: number;
  /** Against one worker, if every message takes as long and each poll waits for its busiest worker. */
  speedUp: number;
  /** Messages whose worker comes out negative. */
  misrouted: number;
}

export function simulateWorkers(hashes: number[], workers: number, pollSize: number = DEFAULT_POLL_SIZE): Simulation {
  const loads = Array.from({ length: workers }, () => 0);
  let misrouted = 0;
  let duration = 0;
  for (let start = 0; start < hashes.length; start += pollSize) {
    const inPoll = new Map<number, number>();
    let slowest = 0;
    for (const hash of hashes.slice(start, start + pollSize)) {
      const worker = workerOf(hash, workers);
      const load = (inPoll.get(worker) ?? 0) + 1;
      inPoll.set(worker, load);
      slowest = Math.max(slowest, load);
      if (worker < 0) misrouted++;
      else loads[worker] = (loads[worker] ?? 0) + 1;
    }
    duration += slowest;
  }
  const imbalance = hashes.length === 0 ? 1 : (Math.max(...loads) * workers) / hashes.length;
  return { workers, loads, imbalance, speedUp: duration === 0 ? 1 : hashes.length / duration, misrouted };
}

/** With this many workers an even share is no more than the hottest key alone, so further ones cannot add capacity. */
export function usefulWorkers(messages: number, hottest: number): number {
  return hottest === 0 ? 1 : Math.ceil(messages / hottest);
}
