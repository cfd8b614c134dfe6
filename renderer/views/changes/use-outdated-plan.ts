import { useEffect, useEffectEvent, useState } from 'react';
import type { Plan } from '../../../shared/model/change.ts';
import { toFailure, WeirError } from '../../../shared/model/errors.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import { useConnections } from '../../state/connections.ts';
import { useInputKey } from '../../state/input.ts';

/**
 * Says why a plan no longer holds, once its connection has been edited. Only a plan that was refused is made again
 * unasked: any other could be replaced, by one for another broker, just as the operator clicks.
 */
export function useOutdatedPlan(plan: Plan | undefined, planAgain: () => void): Failure | undefined {
  const settings = useConnections(({ connections }) => connections.find(({ name }) => name === plan?.connection));
  const writes = [settings?.readOnly, settings?.allowUnsupportedWrites];
  const key = useInputKey({ connection: plan?.connection, writes });
  const [made, setMade] = useState({ plan, key });
  if (made.plan !== plan) setMade({ plan, key });
  const isOutdated = plan !== undefined && made.plan === plan && made.key !== key;
  const renews = isOutdated && plan.refusal !== null;
  const renew = useEffectEvent(planAgain);
  useEffect(() => {
    if (renews) renew();
  }, [renews]);
  if (!isOutdated) return undefined;
  const message = `The connection "${plan.connection}" was edited after this plan was made.`;
  return toFailure(new WeirError('CONNECTION_CHANGED', message));
}
