import { useEffect, useRef, useState } from 'react';
import type { ReactNode } from 'react';
import type { InputOf } from '../../shared/contract/api.ts';
import { describeUnsearched, isComplete } from '../../shared/model/coverage.ts';
import { fromFailure } from '../../shared/model/errors.ts';
import type { Failure } from '../../shared/model/errors.ts';
import type { GrantedFile } from '../../shared/model/granted-file.ts';
import type { ExportProgress } from '../../shared/model/search.ts';
import { engine, shell } from '../state/engine.ts';
import { useStateFor } from '../state/input.ts';
import { startTask } from '../state/tasks.ts';
import { Button } from '../ui/button.tsx';
import { CoverageHoles } from '../ui/coverage.tsx';
import { closeDialog, Dialog } from '../ui/dialog.tsx';
import { counted } from '../ui/format.ts';
import { Segmented } from '../ui/inputs.tsx';
import { Pinned } from '../ui/pinned.tsx';
import { FailureNotice, Notice, Spinner } from '../ui/states.tsx';

type ExportFileFormat = InputOf<'search.export'>['format'];
/** A search or a table of keys that is already open, or a search to run for the export alone. */
type WrittenFile = { searchId: string } | Pick<InputOf<'heads.export'>, 'tableId' | 'query'>;
type ExportOrigin = (WrittenFile & { isPartial: boolean }) | InputOf<'search.open'>;
type ExportOutcome = ExportProgress & { file: GrantedFile };
type ExportProgressState = { doing: string } | ExportOutcome | { failure: Failure } | null;

const FORMATS = [
  ['jsonl', 'JSON Lines'],
  ['csv', 'CSV'],
] as const;
const ABOUT = {
  jsonl: 'One whole message on each line, with every byte, digit and header as stored.',
  csv: 'One message in each row, for a spreadsheet. Text that looks like a formula stays text.',
};

interface ExportRequest {
  file: GrantedFile;
  format: ExportFileFormat;
  report: (progress: ExportProgressState) => void;
  signal: AbortSignal;
}

async function write(source: WrittenFile, { file, format, report, signal }: ExportRequest): Promise<void> {
  report({ doing: 'Writing' });
  const progress =
    'tableId' in source
      ? engine.stream('heads.export', { ...source, file, format }, signal)
      : engine.stream('search.export', { ...source, file, format }, signal);
  for await (const update of progress) {
    report(update.done ? { ...update, file } : { doing: `Written ${counted(update.written, 'messages')}` });
  }
}

async function searchAndWrite(input: InputOf<'search.open'>, job: ExportRequest): Promise<void> {
  job.report({ doing: 'Reading' });
  const { searchId } = await engine.call('search.open', input);
  try {
    for await (const { scanned, throttled, failure } of engine.stream('search.run', { searchId }, job.signal)) {
      if (failure) throw fromFailure(failure);
      job.report({ doing: `Read ${counted(scanned, 'messages')}. ${throttled ?? ''}` });
    }
    job.signal.throwIfAborted();
    await write({ searchId }, job);
  } finally {
    await engine.call('search.close', { searchId });
  }
}

function describeScope(source: ExportOrigin): string {
  if ('tableId' in source)
    return `Exports the head of every key that passes the filter${source.isPartial ? ', among the messages read so far' : ''}.`;
  if (!('searchId' in source)) return 'Exports every message that passes the filters, also those that are not loaded.';
  return source.isPartial
    ? 'The search is not complete. This exports the matches in what it has covered.'
    : 'Exports every match.';
}

function isWhole({ coverage, mismatch }: ExportOutcome): boolean {
  return !mismatch && !!coverage && isComplete(coverage);
}

/** Green only for an export that has all that was asked for. */
function Result(outcome: ExportOutcome): ReactNode {
  const { written, file, coverage, mismatch } = outcome;
  const wrote = `Wrote ${counted(written, 'messages')} to ${file.label}`;
  if (isWhole(outcome)) return <Notice tone="good">{wrote}</Notice>;
  const unsearched = describeUnsearched(coverage?.unsearched).join(' ');
  return (
    <>
      <Notice tone="warning">
        {mismatch?.message ?? `${wrote}. ${unsearched || 'Not all of the range was read.'}`}
      </Notice>
      {coverage && <CoverageHoles coverage={coverage} />}
    </>
  );
}

export function ExportDialog({ name, source }: { name: string; source: ExportOrigin }): ReactNode {
  const [format, setFormat] = useState<ExportFileFormat>('jsonl');
  const [progress, report] = useStateFor<ExportProgressState>(format, null);
  const stop = useRef<() => void>(undefined);
  useEffect(() => () => stop.current?.(), []);

  const start = (): void => {
    stop.current?.();
    stop.current = startTask(
      async (signal) => {
        const saveAs = `${name.replace(/[^\w.-]+/g, '-').slice(0, 200)}.${format}`;
        const file = await shell('chooseFile', { title: 'Export messages', extensions: [format], saveAs });
        if (file === null) return;
        const job = { file, format, report, signal };
        await ('isPartial' in source ? write(source, job) : searchAndWrite(source, job));
      },
      (failure) => report({ failure }),
    );
  };

  const isRunning = progress !== null && 'doing' in progress;
  const isDone = progress !== null && 'written' in progress;
  const footer = (
    <>
      <Button onClick={closeDialog}>{!isDone ? 'Cancel' : isWhole(progress) ? 'Done' : 'Close'}</Button>
      <Button look="primary" type="submit" disabled={isRunning}>
        Export…
      </Button>
    </>
  );
  return (
    <Dialog title="Export messages" footer={footer} onSubmit={start}>
      <p>{describeScope(source)}</p>
      <fieldset className="row plan-form" disabled={isRunning}>
        <Segmented label="Format" value={format} options={FORMATS} onChange={setFormat} />
      </fieldset>
      <p className="muted">{ABOUT[format]}</p>
      <Pinned>
        {isRunning && (
          <p className="row figure" role="status">
            <Spinner /> {progress.doing}
          </p>
        )}
        {isDone && <Result {...progress} />}
      </Pinned>
      {progress && 'failure' in progress && <FailureNotice failure={progress.failure} />}
    </Dialog>
  );
}
