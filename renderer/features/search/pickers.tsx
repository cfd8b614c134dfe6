import type { ReactNode } from 'react';
import type { InputOf } from '../../../shared/contract/api.ts';
import { allTopics, useCatalog } from '../../state/catalog.ts';
import { useCall } from '../../state/tasks.ts';
import { useVocabulary } from '../../state/vocabulary.ts';
import { matchesWords } from '../../ui/match.ts';
import { Picker } from '../../ui/picker.tsx';
import type { Choice } from '../../ui/picker.tsx';

interface AddingProps {
  chosen: string[];
  onChange: (chosen: string[]) => void;
}

export function TopicPicker({ chosen, onChange }: AddingProps): ReactNode {
  const words = useVocabulary();
  const namespaces = useCatalog((state) => state.namespaces);
  const choicesFor = (query: string): Choice[] => {
    const matches = matchesWords(query);
    return allTopics(namespaces)
      .filter(({ name }) => matches(name) && !chosen.includes(name))
      .map(({ name, shortName, namespace }) => ({
        label: shortName,
        detail: namespace,
        run: () => onChange([...chosen, name]),
      }));
  };
  return (
    <Picker title={`Add a ${words.topic}`} placeholder={`Search this ${words.topic} too`} choicesFor={choicesFor} />
  );
}

export function ColumnPicker({
  sampled,
  chosen,
  onChange,
}: AddingProps & { sampled: InputOf<'fields.sample'> }): ReactNode {
  const { value: sample, failure } = useCall('fields.sample', sampled);
  const fields = sample?.fields;
  const choicesFor = (query: string): Choice[] => {
    const matches = matchesWords(query);
    const found = (fields ?? []).filter(({ path }) => matches(path));
    const typed = query === '' || found.some(({ path }) => path === query) ? [] : [{ path: query, type: 'as typed' }];
    return [...found, ...typed]
      .filter(({ path }) => !chosen.includes(path))
      .map(({ path, type }) => ({ label: path, detail: type, run: () => onChange([...chosen, path]) }));
  };
  const whenEmpty =
    failure?.message ?? (fields ? 'No further field was found. Type an expression.' : 'Sampling messages…');
  return (
    <Picker
      title="Add a column"
      placeholder="A field, or any CEL expression"
      choicesFor={choicesFor}
      whenEmpty={whenEmpty}
    />
  );
}
