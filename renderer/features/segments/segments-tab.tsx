import './segments.css';
import { ChevronLeft, ChevronRight, Maximize, ZoomIn, ZoomOut } from 'lucide-react';
import { useEffect, useMemo, useRef, useState } from 'react';
import type { ReactNode } from 'react';
import type { Layout } from '../../../shared/model/topic.ts';
import { useActions } from '../../state/actions.ts';
import type { Action } from '../../state/actions.ts';
import { setParams, useRoute } from '../../state/navigation.ts';
import { useLayoutWithOutages } from '../../state/outages.ts';
import { useCall } from '../../state/tasks.ts';
import { useTopic } from '../../state/topic.ts';
import { IconButton, Link } from '../../ui/button.tsx';
import { deferred } from '../../ui/deferred.tsx';
import { clamp } from '../../ui/format.ts';
import { capitalised } from '../../../shared/model/vocabulary.ts';
import { useSettled } from '../../ui/hooks.ts';
import { Segmented, Select, TextInput } from '../../ui/inputs.tsx';
import { FailureNotice, Loading, Notice } from '../../ui/states.tsx';
import { suitableHeights } from '../../views/graph/geometry.ts';
import type { Heights } from '../../views/graph/geometry.ts';
import { Graph } from '../../views/graph/graph.tsx';
import { layoutAt, stepsOf } from '../../views/graph/history.ts';
import { BACKLOG_PREFIX, readingsOf, shadeOptions } from '../../views/graph/shading.ts';
import type { TopicProps } from '../../views/props.ts';
import { Inspector } from './inspector.tsx';
import { endLayoutEdit, previewReadings, useLayoutEdit, withPreview } from './layout-edit.tsx';

const LayoutPanel = deferred(async () => (await import('./layout-panel.tsx')).LayoutPanel);
const KeyPanel = deferred(async () => (await import('./key-panel.tsx')).KeyPanel);

const HEIGHTS = [
  ['range', 'By range'],
  ['equal', 'Equal heights'],
] as const;
const ZOOM_STEP = 1.6;
const MAX_ZOOM = 64;

function LayoutView({ connection, topic, latest }: TopicProps & { latest: Layout }): ReactNode {
  const { params = {} } = useRoute();
  const stats = useTopic((state) => state.stats);
  const keyInput = useRef<HTMLInputElement>(null);
  const [zoom, setZoom] = useState(1);
  const [fitZoom, setFitZoom] = useState(1);
  const [chosenHeights, setHeights] = useState<Heights>();
  const heights = chosenHeights ?? suitableHeights(latest);

  const layout = useMemo(() => layoutAt(latest, Number(params.epoch ?? Infinity)), [latest, params.epoch]);
  const isPast = layout !== latest;
  const epochs = useMemo(
    () =>
      stepsOf(latest)
        .map(({ epoch }) => epoch)
        .filter((epoch) => epoch >= 0),
    [latest],
  );
  const earlier = epochs.findLast((epoch) => epoch < layout.epoch);
  const showEpoch = (epoch = Infinity): void => setParams({ epoch: epoch < latest.epoch ? String(epoch) : undefined });
  const showLater = (): void => showEpoch(epochs.find((epoch) => epoch > layout.epoch));

  const shades = shadeOptions(stats);
  const shade = shades.find(([option]) => option === params.shade)?.[0] ?? 'rate';
  const readings = useMemo(
    () => readingsOf(layout.parts, shade, isPast ? null : stats, topic.vocabulary),
    [layout, shade, isPast, stats, topic],
  );

  const { edit, preview } = useLayoutEdit();
  useEffect(() => endLayoutEdit, []);
  const present = useLayoutWithOutages() ?? latest;
  const shown = isPast ? layout : present;
  const drawn = useMemo(() => withPreview(shown, preview), [shown, preview]);

  const key = useSettled(params.key ?? '', 120);
  const routesKeys = topic.absent.keyRouting === null;
  const located = useCall(
    'key.locate',
    key !== '' && routesKeys ? { connection, topic: topic.name, key } : null,
    latest.epoch,
  );
  const lineage = useMemo(() => (located.value ? { ...located.value, key } : null), [located.value, key]);

  const zoomBy = (factor: number): void => setZoom(clamp(Math.max(zoom, fitZoom) * factor, fitZoom, MAX_ZOOM));
  // Zero stays fitted when the layout or the room changes.
  const fit = (): void => setZoom(zoom <= fitZoom ? 1 : 0);
  const select = (part: string | undefined): void => setParams({ part });
  const epochActions: Action[] = [
    {
      id: 'graph.epoch.earlier',
      label: 'Earlier epoch',
      menu: 'Topic',
      shortcut: '[',
      enabled: earlier !== undefined,
      run: () => showEpoch(earlier),
    },
    { id: 'graph.epoch.later', label: 'Later epoch', menu: 'Topic', shortcut: ']', enabled: isPast, run: showLater },
  ];
  useActions([
    ...(topic.vocabulary.epoch === null ? [] : epochActions),
    { id: 'graph.key', label: 'Find a key', menu: 'Topic', shortcut: 'K', run: () => keyInput.current?.select() },
    {
      id: 'graph.heights',
      label: 'Switch equal heights',
      menu: 'Topic',
      shortcut: 'H',
      run: () => setHeights(heights === 'equal' ? 'range' : 'equal'),
    },
    { id: 'graph.zoom.in', label: 'Zoom the graph in', menu: 'Topic', shortcut: '=', run: () => zoomBy(ZOOM_STEP) },
    {
      id: 'graph.zoom.out',
      label: 'Zoom the graph out',
      menu: 'Topic',
      shortcut: '-',
      run: () => zoomBy(1 / ZOOM_STEP),
    },
    { id: 'graph.zoom.whole', label: 'Fit the graph', menu: 'Topic', shortcut: '0', run: fit },
    {
      id: 'selection.clear',
      label: 'Clear the selection',
      menu: 'Topic',
      shortcut: 'Escape',
      enabled: params.part !== undefined,
      run: () => select(undefined),
    },
  ]);

  const hasRanges = latest.parts.some(({ hashStart }) => hashStart !== null);
  return (
    <>
      <div className="pane">
        <div className="toolbar">
          <Select
            label="Shade by"
            prefix="Shade"
            value={shade}
            options={shades}
            onChange={(next) => setParams({ shade: next })}
          />
          <TextInput
            ref={keyInput}
            mono
            label="Key"
            prefix="Key"
            placeholder="Trace a key"
            width={190}
            className="narrows"
            value={params.key ?? ''}
            onChange={(next) => setParams({ key: next })}
          />
          <span className="grow" />
          {epochs.length > 1 && (
            <div className="row tight">
              <IconButton
                icon={ChevronLeft}
                label="Earlier epoch"
                disabled={earlier === undefined}
                onClick={() => showEpoch(earlier)}
              />
              <span className="figure">Epoch {layout.epoch}</span>
              <IconButton icon={ChevronRight} label="Later epoch" disabled={!isPast} onClick={showLater} />
            </div>
          )}
          {hasRanges && <Segmented label="Heights" value={heights} options={HEIGHTS} onChange={setHeights} />}
          <div className="row tight">
            <IconButton
              icon={ZoomOut}
              label="Zoom out"
              disabled={zoom <= fitZoom}
              onClick={() => zoomBy(1 / ZOOM_STEP)}
            />
            <IconButton icon={ZoomIn} label="Zoom in" disabled={zoom >= MAX_ZOOM} onClick={() => zoomBy(ZOOM_STEP)} />
            <IconButton icon={Maximize} label="Fit the graph" onClick={fit} />
          </div>
        </div>
        {isPast && (
          <Notice tone="info" action={<Link onClick={() => showEpoch()}>Back to now</Link>}>
            This is the layout at epoch {layout.epoch} of {latest.epoch}. It is not shaded, because figures describe the
            present.
          </Notice>
        )}
        {located.failure && <FailureNotice failure={located.failure} onRetry={located.retry} />}
        <Graph
          layout={drawn}
          noun={capitalised(topic.partNoun)}
          heights={heights}
          zoom={zoom}
          readings={preview && drawn !== shown ? previewReadings(preview) : readings}
          isBacklog={drawn === shown && shade.startsWith(BACKLOG_PREFIX)}
          lineage={lineage}
          selected={params.part}
          onSelect={select}
          onEpoch={showEpoch}
          onFitZoom={setFitZoom}
        />
        {key !== '' && <KeyPanel connection={connection} topic={topic} messageKey={key} location={lineage} />}
      </div>
      {edit ? (
        <LayoutPanel connection={connection} topic={topic} edit={edit} />
      ) : (
        <Inspector
          connection={connection}
          topic={topic}
          layout={shown}
          isPast={isPast}
          selected={params.part}
          onSelect={select}
        />
      )}
    </>
  );
}

export function SegmentsTab(props: TopicProps): ReactNode {
  const layout = useTopic((state) => state.layout);
  return layout ? <LayoutView {...props} latest={layout} /> : <Loading what="Loading the layout" />;
}
