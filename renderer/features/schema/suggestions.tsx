import type { ReactNode } from 'react';
import { chainOf, formatNamed, formatNameOf, needsFile, partsOf } from '../../../shared/model/chain.ts';
import type { ChainSteps, DecodedSide, DecodingChoice, SideSuggestion } from '../../../shared/model/chain.ts';
import type { DecodingOverride } from '../../../shared/model/schema.ts';
import { useCall, useSubmit } from '../../state/tasks.ts';
import { Button } from '../../ui/button.tsx';
import { CoverageHoles } from '../../ui/coverage.tsx';
import { Section } from '../../ui/facts.tsx';
import { counted, formatCount } from '../../ui/format.ts';
import { FailureNotice } from '../../ui/states.tsx';
import type { TopicProps } from '../../views/props.ts';
import { chooseSchemaFile, describeSteps } from './choices.ts';

function isChosen(steps: ChainSteps, choice: DecodingChoice | undefined): boolean {
  const { frame, compression } = partsOf(choice);
  return (
    !!choice &&
    formatNameOf(choice) === steps.format &&
    frame?.type === steps.frame?.type &&
    compression === steps.compression
  );
}

interface SuggestedProps {
  side: DecodedSide;
  suggestion: Extract<SideSuggestion, { fits: number }>;
  save: (changes: DecodingOverride) => Promise<void>;
}

function Suggested({ side, suggestion, save }: SuggestedProps): ReactNode {
  const { busy, failure, submit } = useSubmit();
  const share = `${formatCount(suggestion.fits)} of the newest ${counted(suggestion.sampled, `${side}s`)}`;
  const described = describeSteps(suggestion.steps);
  if (suggestion.verdict === 'unknown') {
    return (
      <p className="muted">
        Weir does not recognise the format of {share}
        {described && `, within ${described}`}. If it is Avro, choose its schema file below.
      </p>
    );
  }
  const { steps } = suggestion;
  const take = async (): Promise<void> => {
    const data = needsFile(steps.format) ? await chooseSchemaFile(steps.format) : formatNamed(steps.format);
    if (data) await save({ [side]: chainOf(steps, data) });
  };
  return (
    <div className="suggested-chain">
      <strong>{described}</strong>
      <span className="muted small">Fits {share}.</span>
      <Button look="primary" disabled={busy} onClick={() => submit(take)}>
        {needsFile(steps.format) ? `Use for ${side}s, with a file…` : `Use for ${side}s`}
      </Button>
      {failure && <FailureNotice failure={failure} />}
    </div>
  );
}

interface SuggestionsProps extends TopicProps, Pick<SuggestedProps, 'save'> {
  override: DecodingOverride | null;
  revision: number;
}

/** Shows nothing for a topic that is readable as it is. */
export function Suggestions({ connection, topic, override, revision, save }: SuggestionsProps): ReactNode {
  const { value, failure, retry } = useCall('decoding.suggest', { connection, topic: topic.name }, revision);
  if (failure) return <FailureNotice failure={failure} onRetry={retry} />;
  const offers = (['key', 'value'] as const).flatMap((side) => {
    const suggestion = value?.[side];
    if (!suggestion || !('fits' in suggestion)) return [];
    if (suggestion.verdict === 'chain' && isChosen(suggestion.steps, override?.[side])) return [];
    return <Suggested key={side} side={side} suggestion={suggestion} save={save} />;
  });
  if (!value || offers.length === 0) return null;
  return (
    <Section title="Suggested">
      <div className="chain-steps">
        {offers}
        <CoverageHoles coverage={value.coverage} tryAgain={retry} />
      </div>
    </Section>
  );
}
