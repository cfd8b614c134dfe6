import type { ClusterQuestion } from './cluster.ts';
import type { FileReading } from './produce.ts';

/**
 * What to do about a failure, where the way to do it differs between callers. The command line words it as commands
 * and flags, and the window as its own controls. Advice that suits every caller is a failure's `hint` instead.
 */
export type Remedy =
  | {
      kind: 'list';
      what: 'connections' | 'topics' | 'streams' | 'consumers' | 'transactions' | 'mutes' | 'clusters' | 'jobs';
    }
  | { kind: 'allowWrites'; connection: string }
  | { kind: 'allowUnsupportedWrites' }
  | { kind: 'givePassword' }
  | { kind: 'giveToken' }
  | { kind: 'giveTlsFile'; file: 'ca' | 'cert' | 'key' }
  | { kind: 'force' }
  | { kind: 'cancelJob' }
  /** The job's connection was never saved, and needs its secret again. */
  | { kind: 'resumeWithConnection' }
  | { kind: 'answerCluster'; question: ClusterQuestion }
  | { kind: 'markQueue' }
  /** Say which headers or fields of its letters hold their origin and their original, or name a target. */
  | { kind: 'confirmFields'; queue: string }
  /** Replay again, saying whether to send the letters that may have been sent already. */
  | { kind: 'decideUnknown' }
  | { kind: 'assumeSchema'; versions: string[] }
  | { kind: 'chooseSchema' }
  | { kind: 'useExportFormat' }
  /** The file looks like this, and was read as something else. */
  | { kind: 'chooseFormat'; reading: FileReading }
  /** `allParts`: only the likeliest part was read. `exact`: a range of time was taken on trust. */
  | { kind: 'readMore'; allParts: boolean; exact: boolean }
  | { kind: 'seeKeyHistory'; isDeleted: boolean }
  | { kind: 'narrowSearch' }
  /** `options` are fields of the operation's input. */
  | { kind: 'leaveOut'; which: 'one' | 'all'; options: string[] };
