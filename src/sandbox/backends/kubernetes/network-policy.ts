import type { V1LabelSelector, V1NetworkPolicy } from "@kubernetes/client-node";
import { CofferdamError } from "../../../protocol/errors.js";
import { visibleLine } from "../../../protocol/visible.js";
import { ROLE_LABEL } from "../container/owner.js";
import { type Cluster, unless } from "./cluster.js";

/** Shared by every process that uses the namespace, so it is never removed. */
const DENY_ALL: V1NetworkPolicy = {
  metadata: { name: "cofferdam-deny-all" },
  spec: { podSelector: { matchLabels: { [ROLE_LABEL]: "sandbox" } }, policyTypes: ["Ingress", "Egress"] },
};

/** Puts pods with these labels under a deny-all policy, and refuses if any other policy would open it again. */
export async function denyAllTraffic(cluster: Cluster, labels: Record<string, string>): Promise<void> {
  const { networking, namespace } = cluster;
  const { items } = await networking.listNamespacedNetworkPolicy({ namespace });
  const applying = items.filter(({ spec }) => selects(spec?.podSelector ?? {}, labels));

  // Policies add up, and the canary cannot show a hole that leads elsewhere, such as one for DNS.
  const opening = applying.find(({ spec }) => spec?.egress?.length || spec?.ingress?.length);
  if (opening) {
    throw new CofferdamError(
      "unsupported",
      `The NetworkPolicy "${visibleLine(opening.metadata?.name ?? "")}" would allow traffic for sandboxes. Use a namespace without ` +
        `it, have it leave out pods labelled ${ROLE_LABEL}, or set kubernetes.networkIsolation to "interface".`,
    );
  }
  if (applying.some(({ spec }) => spec?.policyTypes?.length === 2)) return;
  if (items.some(({ metadata }) => metadata?.name === DENY_ALL.metadata?.name)) {
    const message = `The NetworkPolicy "${DENY_ALL.metadata?.name}" was altered. Delete it, and it is made again.`;
    throw new CofferdamError("unsupported", message);
  }
  await networking.createNamespacedNetworkPolicy({ namespace, body: DENY_ALL }).catch(unless(409));
}

export function selects(
  { matchLabels = {}, matchExpressions = [] }: V1LabelSelector,
  labels: Record<string, string>,
): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const value = labels[key];
      const matches = value !== undefined && (operator.endsWith("In") ? Boolean(values?.includes(value)) : true);
      return operator === "In" || operator === "Exists" ? matches : !matches;
    })
  );
}
