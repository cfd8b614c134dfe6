import { RefreshCw, X } from 'lucide-react';
import { useEffect, useEffectEvent, useMemo, useState } from 'react';
import type { ReactNode } from 'react';
import { isComplete } from '../../../shared/model/coverage.ts';
import type { Hole } from '../../../shared/model/coverage.ts';
import { describeLaterKey } from '../../../shared/model/keys.ts';
import type { KeyHistory } from '../../../shared/model/keys.ts';
import type { Message } from '../../../shared/model/message.ts';
import { useActions } from '../../state/actions.ts';
import { identifyHole } from '../../state/holes.ts';
import { useStateFor } from '../../state/input.ts';
import { keyParams, toBase64 } from '../../state/key-param.ts';
import type { Key } from '../../state/key-param.ts';
import { openTab, setParams } from '../../state/navigation.ts';
import { useTimeZone } from '../../state/settings.ts';
import { useCall } from '../../state/tasks.ts';
import { useStream } from '../../state/use-stream.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { IconButton, Link } from '../../ui/button.tsx';
import { spacedHex, toBytes } from '../../ui/bytes.ts';
import { CoverageHoles } from '../../ui/coverage.tsx';
import { DataGrid } from '../../ui/data-grid.tsx';
import type { Column } from '../../ui/data-grid.tsx';
import { Badge } from '../../ui/facts.tsx';
import { counted } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { isJson, layOutJson } from '../../ui/json.ts';
import { FailureNotice, Loading, Notice, Spinner } from '../../ui/states.tsx';
import { ShownKey } from '../../ui/stored.tsx';
import { formatTime } from '../../ui/time.ts';
import { DiffView } from '../../views/diff/diff-view.tsx';
import { diffLines } from '../../views/diff/diff.ts';
import type { TopicProps } from '../../views/props.ts';
import { rankColumns } from './rank-columns.ts';

const FIRST_VERSIONS = 100;
const MAX_COMPARED_CHARACTERS = 500_000;
/** The rest between two readings of a key that keeps being written. */
const REREAD_MS = 500;
const HEX_LINE = /.{1,48}/g;

function gather(known: KeyHistory | undefined, update: KeyHistory): KeyHistory {
  return {
    ...update,
    messages: [...(known?.messages ?? []), ...update.messages],
    tombstones: [...(known?.tombstones ?? []), ...update.tombstones],
  };
}

/** A value as lines to compare: JSON with a field on each, and bytes in hex. */
function comparable({ value, decodedValue }: Message): string {
  if (value === null) return '';
  if (decodedValue === undefined && 'base64' in value) {
    return spacedHex(toBytes(value).subarray(0, MAX_COMPARED_CHARACTERS)).match(HEX_LINE)?.join('\n') ?? '';
  }
  const text = (decodedValue ?? ('text' in value ? value.text : '')).slice(0, MAX_COMPARED_CHARACTERS);
  return isJson(text)
    ? layOutJson(text)
        .map((token) => token.text)
        .join('')
    : text;
}

function Version({ message, earlier }: { message: Message; earlier: Message | undefined }): ReactNode {
  const lines = useMemo(() => {
    const [before, after] = [comparable(earlier ?? message), comparable(message)];
    return diffLines(before, after).filter(({ text }) => text !== '' || (before !== '' && after !== ''));
  }, [message, earlier]);
  const isLong = [message, earlier].some(
    (one) => JSON.stringify(one?.decodedValue ?? one?.value ?? '').length > MAX_COMPARED_CHARACTERS,
  );
  return (
    <>
      <div className="row">
        <h3 className="caption grow">{earlier ? 'Change from the version before' : 'Value'}</h3>
        <Link onClick={() => openTab('messages', { at: message.position })}>Open the message</Link>
      </div>
      {message.decodeError !== undefined && (
        <Notice tone="danger">
          Shown raw, since it does not fit{' '}
          {message.schemaVersion === undefined ? 'its format' : `schema version ${message.schemaVersion}`}:{' '}
          {message.decodeError}
        </Notice>
      )}
      {isLong && <Notice tone="info">Only the start of these large values is compared.</Notice>}
      <DiffView label="Difference" lines={lines} />
    </>
  );
}

/** Ends the sentence that counts the versions. */
function describeReach(
  { lineage, partCount }: KeyHistory,
  holes: Hole[],
  { onePart, partNoun }: TopicProps['topic'],
): string {
  if (holes.length === 0) return onePart ? '.' : `, from ${lineage.length} of ${counted(partCount, `${partNoun}s`)}.`;
  const parts = [...new Set(holes.map(({ part }) => part))];
  if (onePart || parts.includes(null)) return ', and maybe more: not everything was read.';
  const subject = parts.length === 1 ? `${partNoun} ${parts[0]} was` : `${counted(parts.length, `${partNoun}s`)} were`;
  return `, and maybe more: ${subject} not read in full.`;
}

function describeMissingKey({ firstLater, progress }: KeyHistory, zone: string): string {
  if (firstLater) {
    const time = firstLater.publishedAt && `${formatTime(firstLater.publishedAt, zone)} ${zone}`;
    return `This key ${describeLaterKey(firstLater.position, time)}.`;
  }
  return isComplete(progress.coverage)
    ? 'This key is not in the retained data. Either it was never written, or retention or compaction has removed its messages.'
    : 'This key is not in what was read.';
}

interface KeyDetailProps extends TopicProps {
  messageKey: Key;
  at: string | undefined;
  exact: boolean;
  /** The holes that already have a notice above the pane. */
  announced: Hole[];
  /** The table of heads beside it, once that is filled. */
  table: { tableId: string; revision: number } | undefined;
}

export function KeyDetail({ connection, topic, messageKey, at, exact, announced, table }: KeyDetailProps): ReactNode {
  const words = useVocabulary();
  const zone = useTimeZone();
  const [limit, setLimit] = useState(FIRST_VERSIONS);
  const [quick, setQuick] = useState(false);
  const [picked, choose] = useStateFor<string | undefined>({ at, quick }, undefined);
  const [readFor, setReadFor] = useState<string>();
  const key = 'text' in messageKey ? messageKey.text : messageKey;
  const { value, ended, failure, retry } = useStream(
    'key.messages',
    { connection, topic: topic.name, key, at, exact, limit, quick },
    gather,
    readFor,
  );
  const close = (): void => setParams(keyParams({ key: null }));
  useActions([{ id: 'selection.clear', label: 'Close the key', menu: 'Topic', shortcut: 'Escape', run: close }]);
  const { messages = [], tombstones = [] } = value ?? {};
  const [newest] = messages;
  // What a quick look leaves out has a notice of its own.
  const holes = value?.progress.coverage.holes.filter(({ message }) => message !== value.caveat) ?? [];
  const unannounced = holes.filter((hole) => !announced.some((other) => identifyHole(other) === identifyHole(hole)));
  // The table knows a key only by its bytes, which a typed key that decodes does not tell.
  const stored = newest?.decodedKey !== undefined && newest.key ? { base64: toBase64(newest.key) } : key;
  const latest = useCall(
    'heads.position',
    table ? { tableId: table.tableId, key: stored } : null,
    table?.revision,
  ).value;
  const isBehind = !!latest && !messages.some(({ position }) => position === latest) && (latest !== readFor || !ended);
  const isDue = isBehind && ended;
  const reread = useEffectEvent(() => setReadFor(latest ?? undefined));
  useEffect(() => {
    const timer = isDue ? setTimeout(reread, REREAD_MS) : undefined;
    return () => clearTimeout(timer);
  }, [isDue]);
  const found = value?.head === undefined ? newest : messages.find(({ position }) => position === value.head);
  const head = isBehind ? undefined : found;
  const look = (quickly: boolean) => (): void => setQuick(quickly);
  const indexOf = (wanted: string | undefined): number => messages.findIndex(({ position }) => position === wanted);
  const chosen = Math.max(0, indexOf(picked) < 0 ? indexOf(found?.position) : indexOf(picked));
  const shown = messages[chosen];
  const ranks = rankColumns(messages);
  const columns: Column<Message>[] = [
    {
      title: `Published (${zone})`,
      width: '172px',
      className: 'figure',
      cell: ({ publishedAt }) => formatTime(publishedAt, zone),
    },
    {
      title: capitalised(words.position),
      width: 'minmax(56px, 1fr)',
      className: 'mono',
      cell: ({ position }) => position,
    },
    {
      title: 'Version',
      width: '64px',
      className: 'end',
      cell: (message) =>
        tombstones.includes(message.position) ? (
          <Badge>deleted</Badge>
        ) : (
          message === head && <Badge tone="info">head</Badge>
        ),
    },
    ...ranks,
  ];
  return (
    <aside className={`side-pane key-detail${ranks.length > 0 ? ' ranked' : ''}`} aria-label="Key">
      <header className="row">
        <h2 className="mono ellipsis">
          <ShownKey of={{ key: messageKey, decodedKey: newest?.decodedKey }} limit={200} />
        </h2>
        {head && tombstones.includes(head.position) && <Badge>deleted</Badge>}
        <span className="grow" />
        <IconButton icon={RefreshCw} label="Read the history again" onClick={retry} />
        <IconButton icon={X} label="Close the key" onClick={close} />
      </header>
      {failure && <FailureNotice failure={failure} onRetry={retry} />}
      {value && (
        <CoverageHoles
          coverage={{ ...value.progress.coverage, holes: unannounced }}
          includeUncommitted={() =>
            openTab('messages', { key: typeof key === 'string' ? key : newest?.decodedKey, uncommitted: 'yes' })
          }
          makeExact={() => setParams({ exact: 'yes' })}
          tryAgain={retry}
        />
      )}
      {value?.progress.coverage.unsearched && (
        <Notice tone="warning">Some keys are not decoded, so Weir cannot tell whether they are this one.</Notice>
      )}
      {value?.caveat && (
        <Notice tone="warning" action={<Link onClick={look(false)}>Read the rest</Link>}>
          {value.caveat}
        </Notice>
      )}
      {!quick && value?.likelyPart && (
        <p className="small">
          <Link onClick={look(true)}>{`Read only ${topic.partNoun} ${value.likelyPart}, its usual place`}</Link>
        </p>
      )}
      {!newest && !ended && !failure && <Loading what="Looking for the key" />}
      {!newest && ended && value && !value.caveat && <Notice tone="info">{describeMissingKey(value, zone)}</Notice>}
      {newest && value?.head === null && <Notice tone="info">This key has messages, and no head.</Notice>}
      {newest && value && (
        <>
          <p className="row muted small">
            {(!ended || isBehind) && !failure && <Spinner />}
            {messages.length === limit ? 'The newest ' : ''}
            {counted(messages.length, 'versions')}
            {describeReach(value, holes, topic)}
            {messages.length === limit && <Link onClick={() => setLimit(limit * 4)}>Show more</Link>}
          </p>
          <DataGrid
            label="History"
            columns={columns}
            count={messages.length}
            rowAt={(index) => messages[index]}
            active={chosen}
            onActiveChange={(index) => choose(messages[index]?.position)}
          />
        </>
      )}
      {shown && <Version message={shown} earlier={messages[chosen + 1]} />}
    </aside>
  );
}
