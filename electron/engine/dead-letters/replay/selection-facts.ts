// A choice and its steps in words, so that an operator can check them in the plan.
import type { Plan } from '../../../../shared/model/change.ts';
import type { LetterChoice, ReplayStep } from '../../../../shared/model/dead-letter.ts';
import type { MessageSetSource } from '../message-set.ts';

const POSITIONS_SHOWN = 5;
const VALUE_CHARACTERS_SHOWN = 200;

/** How what was typed into a step is written. A value can be left out. */
interface StepQuoting {
  expression(text: string): string;
  value(text: string): string | undefined;
}

const AS_TYPED: StepQuoting = {
  expression: (text) => text,
  value(text) {
    if (text.length <= VALUE_CHARACTERS_SHOWN) return text || 'an empty value';
    return `${text.slice(0, VALUE_CHARACTERS_SHOWN).toWellFormed()}… (${text.length.toLocaleString('en')} characters)`;
  },
};

export function describeStep(step: ReplayStep, quoting = AS_TYPED): string {
  const setting = (subject: string, to: string | undefined): string =>
    `set ${subject}${to === undefined ? '' : ` to ${to}`}`;
  switch (step.kind) {
    case 'filter':
      return `keep only ${quoting.expression(step.where)}`;
    case 'setHeader':
      return setting(`the header ${step.name}`, quoting.value(step.value));
    case 'computeHeader':
      return setting(`the header ${step.name}`, quoting.expression(step.expression));
    case 'removeHeader':
      return `remove the header ${step.name}`;
    case 'setField':
      return setting(step.path, quoting.value(step.value));
    case 'computeField':
      return setting(step.path, quoting.expression(step.expression));
    case 'removeField':
      return `remove ${step.path}`;
    case 'renameField':
      return `rename ${step.path} to ${step.to}`;
  }
}

export function listPositions(positions: string[]): string {
  const more = positions.length - POSITIONS_SHOWN;
  return positions.slice(0, POSITIONS_SHOWN).join(', ') + (more > 0 ? ` and ${more.toLocaleString('en')} more` : '');
}

/** They quote message values, so a change that shows them must give `auditedFacts` too. */
export function selectionFacts(
  from: MessageSetSource,
  { where, group, positions, outstanding }: LetterChoice,
  steps: ReplayStep[],
  describe: (step: ReplayStep) => string = describeStep,
): Plan['facts'] {
  const criteria = 'search' in from ? from.search.criteria : {};
  const { header } = criteria;
  const conditions = [
    ...(['key', 'subject', 'contains'] as const).map((name) => criteria[name] && `${name} ${criteria[name]}`),
    header && `header ${header.name}${header.value === undefined ? '' : `=${header.value}`}`,
    criteria.where,
    where,
    group && `${group.by} is ${group.value ?? 'missing'}`,
    positions && listPositions(positions),
    outstanding && 'outstanding only',
  ].filter(Boolean);
  const stepFacts = steps.map((step, index): [string, string] => [`Step ${index + 1}`, describe(step)]);
  return conditions.length > 0 ? [['Chosen by', conditions.join('; ')], ...stepFacts] : stepFacts;
}
