import { Download, Inbox, Pause, Play, RefreshCw } from 'lucide-react';
import { useEffect, useMemo, useRef } from 'react';
import type { ReactNode } from 'react';
import { useStore } from 'zustand';
import { isComplete } from '../../../shared/model/coverage.ts';
import type { Cursor } from '../../../shared/model/message.ts';
import { useActions } from '../../state/actions.ts';
import { addHoles } from '../../state/holes.ts';
import { useStateFor } from '../../state/input.ts';
import { openTab, useRoute } from '../../state/navigation.ts';
import type { RouteParams } from '../../state/navigation.ts';
import { settlePlace, usePlaceReadings } from '../../state/places.ts';
import type { TypedPlace } from '../../state/places.ts';
import { useSubmit } from '../../state/tasks.ts';
import { Button, IconButton, Link } from '../../ui/button.tsx';
import { CoverageHoles, describeAbsence, verdictOf } from '../../ui/coverage.tsx';
import { showDialog } from '../../ui/dialog.tsx';
import { counted } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Checkbox, Segmented, Select, TextInput } from '../../ui/inputs.tsx';
import { Empty, Failed, FailureNotice, Loading, Notice, Spinner } from '../../ui/states.tsx';
import { ExportDialog } from '../../views/export-dialog.tsx';
import { usePartOptions } from '../../views/graph/part-options.ts';
import type { ListGap } from '../../views/messages/list-entry.ts';
import { MessageDetail } from '../../views/messages/message-detail.tsx';
import { MessageTable } from '../../views/messages/message-table.tsx';
import { PlaceInput, usePlaceDraft } from '../../views/place-input.tsx';
import type { TopicProps } from '../../views/props.ts';
import { Browser } from './browser.ts';
import type { PagingDirection } from './pages.ts';

const ORDERS = [
  ['newest', 'Newest first'],
  ['oldest', 'Oldest first'],
] as const;
/** The next page is fetched when the view comes this close to an end. */
const NEAR_END = 40;

interface BrowserProps extends TopicProps {
  browser: Browser;
  params: RouteParams;
}

function Toolbar({ connection, topic, browser, params }: BrowserProps): ReactNode {
  const tail = useStore(browser.store, (state) => state.tail);
  const parts = usePartOptions();
  const [key, setKey] = useStateFor(params.key, params.key ?? '');
  const [subject, setSubject] = useStateFor(params.subject, params.subject ?? '');
  const scope = { connection, topic: topic.name };
  const [place, setPlace] = usePlaceDraft(params.at);
  const placeRead = usePlaceReadings(scope, place);
  const { failure, submit } = useSubmit(place);
  const placeInput = useRef<HTMLInputElement>(null);
  const keyInput = useRef<HTMLInputElement>(null);

  const change = (changes: RouteParams): void =>
    openTab('messages', {
      ...params,
      cursor: undefined,
      instance: undefined,
      about: undefined,
      exact: undefined,
      ...changes,
    });
  const jumpTo = (at: string | undefined): void => {
    if (at === params.at && params.cursor === undefined) browser.jump(at ?? startOf(params));
    else change({ at });
  };
  const jumpToTyped = (typed: TypedPlace): void => {
    setPlace(typed);
    submit(async () => jumpTo((await settlePlace(scope, typed))?.place));
  };
  const toggleTail = (): void => (tail === 'live' ? browser.pause() : browser.follow());
  const tailLabel = { off: 'Live tail', live: 'Pause', paused: 'Resume' }[tail];
  const exportAll = (): void => {
    const criteria = {
      key: params.key,
      subject: params.subject,
      where: params.part === undefined ? undefined : `part == ${JSON.stringify(params.part)}`,
    };
    const uncommitted = params.uncommitted !== undefined;
    showDialog(
      <ExportDialog
        name={topic.shortName}
        source={{ connection, search: { topics: [topic.name], criteria, order: 'oldest', uncommitted } }}
      />,
    );
  };
  useActions([
    {
      id: 'messages.jump',
      label: 'Jump to a time or id',
      menu: 'Topic',
      shortcut: 'J',
      run: () => placeInput.current?.select(),
    },
    { id: 'messages.key', label: 'Show one key', menu: 'Topic', shortcut: 'K', run: () => keyInput.current?.select() },
    { id: 'messages.reload', label: 'Reload messages', menu: 'Topic', shortcut: 'R', run: () => jumpTo(undefined) },
    { id: 'messages.tail', label: 'Start or pause the live tail', menu: 'Topic', shortcut: 'T', run: toggleTail },
    { id: 'export', label: 'Export messages…', menu: 'File', shortcut: 'Mod+E', run: exportAll },
  ]);

  const noun = capitalised(topic.partNoun);
  // A subject filter can name one key, so that field shows only when a link has filled it.
  const hidesKey = topic.absent.subjects === null && params.key === undefined;
  return (
    <>
      <div className="toolbar">
        <Segmented
          label="Order"
          value={params.order ?? 'newest'}
          options={ORDERS}
          onChange={(order) => change({ order, at: undefined })}
        />
        {!topic.onePart && (
          <Select
            label={noun}
            prefix={noun}
            value={params.part ?? ''}
            options={parts}
            onChange={(part) => change({ part: part || undefined, at: undefined })}
          />
        )}
        {topic.absent.subjects === null && (
          <TextInput
            ref={hidesKey ? keyInput : undefined}
            mono
            label="Subject"
            prefix="Subject"
            placeholder="Any; * and > are wildcards"
            width={270}
            className="narrows"
            value={subject}
            onChange={setSubject}
            onEnter={() => change({ subject: subject.trim() || undefined, at: undefined })}
          />
        )}
        {!hidesKey && (
          <TextInput
            ref={keyInput}
            mono
            label="Key"
            prefix="Key"
            placeholder="Any"
            width={170}
            className="narrows"
            value={key}
            onChange={setKey}
            onEnter={() => change({ key: key || undefined, at: undefined })}
          />
        )}
        <PlaceInput
          ref={placeInput}
          label="Jump to"
          prefix="Jump to"
          placeholder="A time, 2h, position or id"
          width={260}
          value={place}
          onChange={setPlace}
          read={placeRead}
          onChoose={jumpToTyped}
          onEnter={() => jumpToTyped(place)}
        />
        {topic.absent.uncommitted === null && (
          <Checkbox
            label="Uncommitted"
            checked={params.uncommitted !== undefined}
            onChange={(on) => change({ uncommitted: on ? 'yes' : undefined, at: undefined })}
          />
        )}
        <span className="grow" />
        <IconButton icon={RefreshCw} label="Reload messages" onClick={() => jumpTo(undefined)} />
        <IconButton icon={Download} label="Export messages" onClick={exportAll} />
        <Button icon={tail === 'live' ? Pause : Play} look={tail === 'live' ? 'primary' : 'plain'} onClick={toggleTail}>
          {tailLabel}
        </Button>
      </div>
      {failure && <FailureNotice failure={failure} />}
      {params.about && <Notice tone="info">{params.about}</Notice>}
    </>
  );
}

function startOf(params: RouteParams): string {
  return params.order === 'oldest' ? 'earliest' : 'latest';
}

function whyNone({ onePart, partNoun }: TopicProps['topic'], { key, part, subject }: RouteParams): string {
  if (subject !== undefined) return 'None has a subject that matches.';
  if ((key ?? part) === undefined) return `This ${onePart ? partNoun : 'topic'} holds none at the moment.`;
  return onePart ? 'None has this key.' : `None has this key or is in this ${partNoun}.`;
}

function Rows({ topic, browser, params }: BrowserProps): ReactNode {
  const { stretch, holes, tailHoles, unsearched, jumps, loading, failure, tail, selected } = useStore(browser.store);
  const isNewestFirst = params.order !== 'oldest';
  const entries = useMemo(() => {
    const newestFirst = stretch.pages.flatMap((page) => page.entries);
    return isNewestFirst ? newestFirst : newestFirst.reverse();
  }, [stretch, isNewestFirst]);
  const retry = (): void => browser.retry();

  if (stretch.pages.length === 0) {
    return failure ? (
      <Failed title="Weir cannot read these messages" failure={failure} onRetry={retry} />
    ) : (
      <Loading what="Reading messages" />
    );
  }
  const [above, below]: [PagingDirection, PagingDirection] = isNewestFirst ? ['newer', 'older'] : ['older', 'newer'];
  const onRange = (start: number, end: number): void => {
    if (loading || failure || tail === 'live') return;
    if (end > entries.length - NEAR_END && stretch.more[below]) browser.extend(below);
    else if (start < NEAR_END && stretch.more[above]) browser.extend(above);
  };
  const gaps = entries.filter((entry) => 'skipped' in entry);
  const skipped = gaps.reduce((sum, gap) => sum + gap.skipped, 0);
  const openGap = (gap: ListGap): void => browser.extend(below, gap);
  const shown = entries.length - gaps.length;
  const further = (['newer', 'older'] as const).filter((direction) => stretch.more[direction]);
  const finished = further.length === 0;
  const coverage = {
    ranges: [],
    messages: shown,
    holes: addHoles(holes, tailHoles),
    finished,
    ...(unsearched && { unsearched }),
  };
  const verdict = isComplete(coverage) ? 'That is all of them.' : `${verdictOf(coverage)}.`;
  const extent = finished ? verdict : `Scroll for ${further.join(' and ')} ones.`;
  return (
    <>
      {failure && <FailureNotice failure={failure} onRetry={retry} />}
      <CoverageHoles
        coverage={coverage}
        includeUncommitted={() => openTab('messages', { ...params, uncommitted: 'yes' })}
        makeExact={() => openTab('messages', { ...params, exact: 'yes' })}
        tryAgain={() => browser.reload()}
      />
      {unsearched && (
        <Notice tone="warning" action={<Link onClick={() => openTab('schema')}>Choose a decoding</Link>}>
          Some keys are not decoded, so Weir cannot tell whether they are this one.
        </Notice>
      )}
      {entries.length === 0 ? (
        <Empty icon={Inbox} title={tail === 'live' ? 'Waiting for messages' : 'No messages'}>
          {describeAbsence(coverage, whyNone(topic, params))}
        </Empty>
      ) : (
        <MessageTable
          key={jumps}
          label="Messages"
          partNoun={topic.partNoun}
          count={entries.length}
          entryAt={(index) => entries[index]}
          shift={isNewestFirst ? stretch.shift : entries.length - stretch.shift}
          follow={tail === 'live' ? (isNewestFirst ? 'start' : 'end') : undefined}
          active={entries.findIndex((entry) => 'position' in entry && entry.position === selected?.position)}
          onActiveChange={(index) => {
            const entry = entries.slice(index).find((each) => 'position' in each);
            if (entry) browser.select(entry);
          }}
          onRange={onRange}
          onOpenGap={openGap}
        />
      )}
      <div className="row list-foot" role="status">
        {tail === 'live' && <span className="dot online" />}
        <span>
          {counted(shown, 'messages')} loaded. {{ off: extent, live: 'Following new ones.', paused: 'Paused.' }[tail]}
        </span>
        {skipped > 0 && (
          <span className="warning-text">
            {counted(skipped, 'messages')} came too fast and {skipped === 1 ? 'is' : 'are'} not shown.
          </span>
        )}
        {gaps[0] && <Link onClick={() => openGap(gaps[0]!)}>Load them</Link>}
        {loading && <Spinner />}
      </div>
    </>
  );
}

function Detail({ connection, browser }: BrowserProps): ReactNode {
  const selected = useStore(browser.store, (state) => state.selected);
  return selected && <MessageDetail connection={connection} row={selected} onClose={() => browser.select(null)} />;
}

export function MessagesTab({ connection, topic }: TopicProps): ReactNode {
  const { params = {} } = useRoute();
  const { key, subject, part, cursor, instance } = params;
  const uncommitted = params.uncommitted !== undefined;
  const exact = params.exact !== undefined;
  const browser = useMemo(
    () =>
      new Browser({
        connection,
        topic: topic.name,
        key,
        subject,
        parts: part === undefined ? undefined : [part],
        uncommitted,
        exact,
      }),
    [connection, topic.name, key, subject, part, uncommitted, exact],
  );
  const place = params.at ?? startOf(params);
  useEffect(() => {
    browser.jump(cursor === undefined ? place : (JSON.parse(cursor) as Cursor), instance);
    return () => browser.close();
  }, [browser, place, cursor, instance]);
  const props = { connection, topic, browser, params };
  return (
    <div className="pane">
      <Toolbar {...props} />
      <div className="split ruled">
        <div className="pane">
          <Rows {...props} />
        </div>
        <Detail {...props} />
      </div>
    </div>
  );
}
