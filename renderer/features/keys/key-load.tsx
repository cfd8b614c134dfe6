import { KeyRound, RefreshCw } from 'lucide-react';
import { useMemo, useState } from 'react';
import type { ReactNode } from 'react';
import { Bar, BarChart, Tooltip, XAxis, YAxis } from 'recharts';
import { parseCount } from '../../../shared/input/number.ts';
import type { KeyLoad } from '../../../shared/model/keys.ts';
import {
  DEFAULT_POLL_SIZE,
  javaHash,
  simulateWorkers,
  usefulWorkers,
  workerOf,
} from '../../../shared/model/workers.ts';
import { keyParams } from '../../state/key-param.ts';
import { openTab, setParams, useRoute } from '../../state/navigation.ts';
import { useCall } from '../../state/tasks.ts';
import { IconButton, Link } from '../../ui/button.tsx';
import { TOOLTIP_STYLE } from '../../ui/chart.ts';
import { CoverageHoles, describeAbsence } from '../../ui/coverage.tsx';
import { Fact, Facts, Section } from '../../ui/facts.tsx';
import { counted, formatCount, formatShare } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { Unseen } from '../../ui/heading.tsx';
import { Select, TextInput } from '../../ui/inputs.tsx';
import { Empty, Failed, Loading, Notice } from '../../ui/states.tsx';
import { ShownKey } from '../../ui/stored.tsx';
import { usePartOptions } from '../../views/graph/part-options.ts';
import type { TopicProps } from '../../views/props.ts';

const SAMPLES = [
  ['1000', '1,000 messages'],
  ['10000', '10,000 messages'],
  ['100000', '100,000 messages'],
] as const;
const MAX_WORKERS = 1000;

function Busiest({ load }: { load: KeyLoad }): ReactNode {
  const most = load.busiest[0]?.messages ?? 1;
  return (
    <table className="plain-table" aria-label="Busiest keys">
      <thead>
        <tr>
          <th style={{ width: '38%' }}>Key</th>
          <th>
            <Unseen>Against the busiest</Unseen>
          </th>
          <th className="end" style={{ width: 72 }}>
            Messages
          </th>
          <th className="end" style={{ width: 64 }}>
            Share
          </th>
        </tr>
      </thead>
      <tbody>
        {load.busiest.map(({ key, decodedKey, messages }) => (
          <tr key={JSON.stringify(key)}>
            <td className="mono">
              <Link onClick={() => openTab('keys', keyParams({ key, decodedKey }))}>
                <ShownKey of={{ key, decodedKey }} limit={80} />
              </Link>
            </td>
            <td>
              <div className="share-bar" style={{ width: `${(100 * messages) / most}%` }} />
            </td>
            <td className="end figure">{formatCount(messages)}</td>
            <td className="end figure">{formatShare(messages / load.messages)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Simulation({
  load,
  workers,
  poll,
  routedKey,
}: {
  load: KeyLoad;
  workers: number;
  poll: number;
  routedKey: string;
}): ReactNode {
  const { loads, imbalance, speedUp, misrouted } = useMemo(
    () => simulateWorkers(load.hashes, workers, poll),
    [load, workers, poll],
  );
  const hottest = load.busiest[0]?.messages ?? 0;
  const hazards = [
    load.keyless > 0 && `${counted(load.keyless, 'messages')} without a key`,
    load.tombstones > 0 && counted(load.tombstones, 'tombstones'),
    misrouted > 0 && `${counted(misrouted, 'messages')} whose worker comes out negative`,
  ].filter(Boolean);
  return (
    <>
      <div
        className="chart"
        role="img"
        aria-label={`Messages per worker, from ${Math.min(...loads)} to ${Math.max(...loads)}`}
      >
        <BarChart
          responsive
          width="100%"
          height={130}
          data={loads.map((messages, worker) => ({ worker, messages }))}
          margin={{ top: 4, right: 0, bottom: 0, left: 0 }}
          accessibilityLayer={false}
        >
          <XAxis
            dataKey="worker"
            height={20}
            tickLine={false}
            stroke="var(--line-strong)"
            tick={{ fill: 'var(--muted)' }}
          />
          <YAxis hide />
          <Tooltip
            {...TOOLTIP_STYLE}
            labelFormatter={(worker) => `Worker ${Number(worker)}`}
            formatter={(messages) => [counted(Number(messages), 'messages')]}
          />
          <Bar
            dataKey="messages"
            fill="var(--accent)"
            radius={[2, 2, 0, 0]}
            maxBarSize={40}
            isAnimationActive={false}
          />
        </BarChart>
      </div>
      <Facts>
        <Fact label="That key goes to">
          {routedKey === '' ? undefined : `worker ${workerOf(javaHash(routedKey), workers)}`}
        </Fact>
        <Fact label="Busiest worker">{`${formatShare(Math.max(...loads) / load.hashes.length)}, ${imbalance.toFixed(2)} times an even share`}</Fact>
        <Fact label="Idle workers">{formatCount(loads.filter((messages) => messages === 0).length)}</Fact>
        <Fact label="Against one worker">{`about ${speedUp.toFixed(1)} times as fast`}</Fact>
        <Fact label="At best, with any number">{`${(load.hashes.length / hottest).toFixed(1)} times as fast`}</Fact>
        <Fact label="The hottest key stops any gain beyond">
          {counted(usefulWorkers(load.hashes.length, hottest), 'workers')}
        </Fact>
      </Facts>
      {hazards.length > 0 && <Notice tone="warning">These can stop such a consumer: {hazards.join(', ')}.</Notice>}
    </>
  );
}

function Workers({ load }: { load: KeyLoad }): ReactNode {
  const [typed, setTyped] = useState({ workers: '8', poll: String(DEFAULT_POLL_SIZE), key: '' });
  const [workers, poll] = [parseCount(typed.workers), parseCount(typed.poll)];
  const field = (name: keyof typeof typed): { value: string; onChange: (text: string) => void } => ({
    value: typed[name],
    onChange: (text) => setTyped({ ...typed, [name]: text }),
  });
  return (
    <div className="stack">
      <p className="muted">
        For a consumer that gives each message to worker <code>abs(key.hashCode()) % N</code>, if every message takes as
        long.
      </p>
      <div className="row wrap">
        <TextInput
          label="Workers"
          prefix="Workers"
          type="number"
          min={1}
          max={MAX_WORKERS}
          width={130}
          {...field('workers')}
        />
        <TextInput label="Poll size" prefix="Poll" type="number" min={1} width={112} {...field('poll')} />
        <TextInput
          mono
          label="Key to route"
          prefix="Key"
          placeholder="Find its worker"
          className="grow"
          {...field('key')}
        />
      </div>
      {workers && workers <= MAX_WORKERS && poll ? (
        <Simulation load={load} workers={workers} poll={poll} routedKey={typed.key} />
      ) : (
        <Notice tone="warning">
          Give whole numbers: from 1 to {formatCount(MAX_WORKERS)} workers, and a poll of at least one message.
        </Notice>
      )}
    </div>
  );
}

export function KeyLoadView({ connection, topic, switcher }: TopicProps & { switcher: ReactNode }): ReactNode {
  const { part, last = '10000' } = useRoute().params ?? {};
  const parts = usePartOptions();
  const {
    value: load,
    failure,
    retry,
  } = useCall('keys.load', { connection, topic: topic.name, part, last: Number(last) });
  const noun = capitalised(topic.partNoun);
  return (
    <div className="pane">
      <div className="toolbar">
        {switcher}
        <Select
          label="Sample"
          prefix="Newest"
          value={last}
          options={SAMPLES}
          onChange={(next) => setParams({ last: next })}
        />
        {!topic.onePart && (
          <Select
            label={noun}
            prefix={noun}
            value={part ?? ''}
            options={parts}
            onChange={(next) => setParams({ part: next || undefined })}
          />
        )}
        <span className="grow" />
        <IconButton icon={RefreshCw} label="Sample again" onClick={retry} />
      </div>
      {load && (
        <CoverageHoles
          coverage={load.coverage}
          includeUncommitted={() => openTab('messages', { part, uncommitted: 'yes' })}
          tryAgain={retry}
        />
      )}
      <div className="split ruled">
        {failure && <Failed title="Weir cannot sample these keys" failure={failure} onRetry={retry} />}
        {!failure && !load && <Loading what="Counting keys" />}
        {load?.distinctKeys === 0 && (
          <Empty icon={KeyRound} title="No keys">
            {describeAbsence(load.coverage, 'None of the newest messages has a key.')}
          </Empty>
        )}
        {load && load.distinctKeys > 0 && (
          <div className="sheet">
            <div className="key-load">
              <Section
                level={2}
                title="Busiest keys"
                aside={
                  <span className="muted small">
                    {counted(load.distinctKeys, 'keys')} in {counted(load.messages, 'messages')}
                  </span>
                }
              >
                <Busiest load={load} />
              </Section>
              <div className="stack">
                <Section level={2} title="Worker simulation">
                  <Workers load={load} />
                </Section>
                {load.parts.length > 1 && (
                  <Section level={2} title={`Busiest key by ${topic.partNoun}`}>
                    <Facts>
                      {load.parts.map(({ id, messages, busiest: [top] }) => (
                        <Fact key={id} label={<Link onClick={() => setParams({ part: id })}>{`${noun} ${id}`}</Link>}>
                          {top && (
                            <>
                              <span className="mono">
                                <ShownKey of={top} limit={40} />
                              </span>{' '}
                              <span className="muted">
                                {formatShare(top.messages / messages)} of {counted(messages, 'messages')}
                              </span>
                            </>
                          )}
                        </Fact>
                      ))}
                    </Facts>
                  </Section>
                )}
              </div>
            </div>
          </div>
        )}
      </div>
    </div>
  );
}
