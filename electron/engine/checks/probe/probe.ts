import { randomBytes } from 'node:crypto';
import type { ProbeFacts, ProbeStep, StepItem } from '../../../../shared/model/check.ts';
import { asSentence, toFailure } from '../../../../shared/model/errors.ts';
import type { NewTopic } from '../../../brokers/management.ts';
import { abortable } from '../../../net/abort.ts';
import type { ChangeResult, JobControl } from '../../writes/change.ts';
import type { ScanCallContext } from '../../scan/context.ts';
import type { Planner } from '../../writes/planner.ts';
import { required, requiredOfCluster } from '../../connections/capabilities.ts';
import type { ScanContext } from '../../scan/context.ts';
import { milliseconds, timeLimit } from '../time.ts';
import { orderingSteps } from './ordering.ts';
import { deadLetterStep, transactionSteps } from './outcomes.ts';
import { roundTripSteps } from './round-trip.ts';
import { Scratch } from './scratch.ts';
import type { ProbeAction, ProbeRun } from './probe-run.ts';

const ITEM_OUTCOMES = { passed: 'done', failed: 'failed', skipped: 'skipped' } as const;

interface Probe {
  scanContext: ScanContext;
  scratch: Scratch;
  topic: NewTopic;
  steps: ProbeAction[];
  timeout: string;
}

type ReportStep = (step: ProbeStep) => Promise<void>;

/** Stops at the first step that fails, since each builds on those before. */
async function takeSteps(probe: Probe, job: JobControl, reportStep: ReportStep): Promise<ProbeFacts> {
  const { scanContext, scratch, timeout } = probe;
  using limit = timeLimit(milliseconds(timeout), `The probe's timeout of ${timeout} ran out.`, job.signal);
  const { signal } = limit;
  let probeRun: ProbeRun | undefined;
  async function create(): Promise<string> {
    const topic = await scratch.create(probe.topic, signal);
    signal.throwIfAborted();
    const publisher = await scratch.keep(required(topic, 'publish').open({}, job.permit));
    probeRun = { scanContext, scratch, topic, publisher, signal, permit: job.permit };
    return `Created ${probe.topic.name}.`;
  }

  let hasFailed = false;
  for (const step of [{ name: 'create', run: create }, ...probe.steps]) {
    const { name } = step;
    try {
      await job.checkConnections();
      if (!hasFailed) signal.throwIfAborted();
      job.note(`Step: ${name}`);
      const found = hasFailed ? { skipped: 'It was not reached.' } : await abortable(step.run(probeRun!), signal);
      const isPassed = typeof found === 'string';
      await reportStep({ name, outcome: isPassed ? 'passed' : 'skipped', detail: isPassed ? found : found.skipped });
    } catch (error) {
      hasFailed = true;
      const { message } = toFailure(signal.aborted ? signal.reason : error);
      await reportStep({ name, outcome: 'failed', detail: asSentence(message) });
    }
  }
  return probeRun?.latency ? { latency: probeRun.latency } : {};
}

async function runProbe(probe: Probe, job: JobControl): Promise<ChangeResult> {
  const reported: ProbeStep[] = [];
  const reportStep: ReportStep = (step) => {
    reported.push(step);
    const error = step.outcome === 'failed' ? { code: 'PARTLY_DONE' as const, message: step.detail } : undefined;
    const item: StepItem = { item: step.name, outcome: ITEM_OUTCOMES[step.outcome], error, step };
    return job.report([item]);
  };
  const facts = await takeSteps(probe, job, reportStep);

  job.note('Removing what it made');
  const { removed, left } = await probe.scratch.remove();
  const detail = [
    ...left.map(({ topic, cause }) => `${topic} could not be removed, so delete it yourself. ${cause}`),
    ...(removed.length > 0 ? [`Removed ${removed.join(' and ')}.`] : []),
  ].join(' ');
  await reportStep({
    name: 'remove',
    outcome: left.length > 0 ? 'failed' : 'passed',
    detail: detail || 'Nothing was made.',
  });
  // A cancelled job has no result. So a probe that left a topic behind ends as partly done instead, and the audit log
  // names the topic.
  if (left.length === 0) job.signal.throwIfAborted();

  const failures = reported.filter(({ outcome }) => outcome === 'failed');
  const skipped = reported.filter(({ outcome }) => outcome === 'skipped').map(({ name }) => name);
  const timing = reported.find(({ name }) => name === 'read back')?.detail;
  const note =
    failures.length > 0
      ? failures.map((step) => `The step "${step.name}" failed: ${step.detail}`).join(' ')
      : `${timing} ${reported.length - skipped.length} steps passed${skipped.length > 0 ? `; skipped: ${skipped.join(', ')}` : ''}.`;
  return { note, result: { ...facts, leftBehind: left.map(({ topic }) => topic) } satisfies ProbeFacts };
}

export const planProbe: Planner<'checks.probe', ScanCallContext> = async (
  { check, ...input },
  { connections, pool, signal },
) => {
  const connection = await connections.open(input.connection);
  const scratchTopics = await requiredOfCluster(connection.adapter, 'scratchTopics', signal);
  const { consuming } = await connection.adapter.capabilities(signal);
  const name = `${check.prefix}-${randomBytes(4).toString('hex')}`;
  const topic = await scratchTopics.prepare({ name }, signal);
  const steps = roundTripSteps(check);
  const facts: [string, string][] = [['Creates', topic.name]];
  const names = [topic.name];
  if ('absent' in consuming) {
    facts.push(['Round trip only', consuming.absent]);
  } else if (consuming.kind !== topic.kind) {
    facts.push(['Round trip only', `A probe tries consumers on ${consuming.kind} topics only.`]);
  } else {
    const queue = await scratchTopics.prepare({ name: `${topic.name}-DLQ` }, signal);
    names.push(queue.name);
    facts.push(['Also creates', queue.name]);
    steps.push(...orderingSteps(consuming), deadLetterStep(consuming, queue), ...transactionSteps);
  }
  return {
    connection,
    topic: topic.name,
    title: `Probe the broker through ${topic.name}`,
    facts: [
      ...facts,
      ['Steps', steps.map((step) => step.name).join(', ')],
      ['Afterwards', 'It deletes what it created, even after a failure.'],
      ['Timeout', check.timeout],
    ],
    detail: null,
    resources: names.map((each) => ({ kind: 'topic', name: each, instance: null, lease: 'exclusive' })),
    apply(job) {
      const scratch = new Scratch(connection, scratchTopics, job.permit);
      return runProbe({ scanContext: { connection, pool }, scratch, topic, steps, ...check }, job);
    },
  };
};
