import { posix } from "node:path";
import * as z from "zod";
import { checkNetworkOptions, setupNetworks } from "../network/policy.js";
import type { AskDomain } from "../network/types.js";
import { CofferdamError } from "../protocol/errors.js";
import type { Limits } from "../protocol/messages.js";
import { nearestName } from "../text/format.js";
import type { SandboxConfig } from "./backends/backend.js";
import { checkServices } from "./services/checks.js";
import type { SandboxOptions } from "./types.js";

/** The longest delay that a timer takes. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

const DEFAULT_LIMITS: Limits = {
  memoryMb: 4096,
  cpus: 2,
  processes: 512,
  diskMb: 2048,
  lifetimeMs: 24 * 3_600_000,
};

/** An object whose unknown keys are refused, each with the name that it most likely means. */
export function optionsObject<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const explain = (key: string) => `unknown option "${key}"; did you mean "${nearestName(key, Object.keys(shape))}"?`;
  return z.strictObject(shape, {
    error: (issue) => (issue.code === "unrecognized_keys" ? issue.keys.map(explain).join(" ") : undefined),
  });
}

export function parseOptions<Schema extends z.ZodType>(schema: Schema, value: unknown, name: string): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) => `${[name, ...path].join(".")}: ${message}`);
  throw new CofferdamError("invalid_input", problems.join("\n"));
}

const refused = (why: string) => z.never({ error: `this Agent SDK option is not supported: ${why}` }).optional();
const name = z.string().min(1);
const names = z.array(name).optional();
const atLeast = (minimum: number) => z.number().int().min(minimum).optional();
const NO_HOST_COMMANDS = "no command runs outside the sandbox";

export const environmentSchema = z.record(
  z.string().regex(/^[^=\0]+$/, "not a valid variable name"),
  z.string().regex(/^[^\0]*$/, "a value cannot hold a NUL character"),
);

const limitsShape = {
  memoryMb: atLeast(64),
  cpus: z.number().min(0.01).optional(),
  processes: atLeast(16),
  diskMb: atLeast(1),
};
const duration = z.number().int().min(1).max(MAX_TIMER_MS).optional();
const build = optionsObject({ context: name.optional(), args: environmentSchema.optional(), target: name.optional() });
const words = z.union([z.string(), z.array(z.string())], "give text, or a list of words");
const port = z.number().int().min(1).max(65_535);
const isPortEntry = (entry: unknown) =>
  /^\d+(:\d+)?$/.test(String(entry)) &&
  String(entry)
    .split(":")
    .every((part) => port.safeParse(Number(part)).success);
const to = z.string().regex(/^\/./, "give an absolute path in the service");
const inProject = name.refine(
  (path) => !/^(\/|\.\.(\/|$))/.test(posix.normalize(path)),
  "give a path inside the project",
);

export const serviceSchema = optionsObject({
  image: name.optional(),
  dockerfile: name.optional(),
  build: build.optional(),
  command: words.optional(),
  entrypoint: words.optional(),
  env: environmentSchema.optional(),
  user: name.optional(),
  workdir: z.string().startsWith("/", "give an absolute path").optional(),
  ports: z.array(z.custom<number | string>(isPortEntry, 'give a port, such as 5432 or "15432:5432"')).optional(),
  localhost: z.boolean().optional(),
  healthcheck: z
    .union(
      [words, z.literal(false), optionsObject({ command: words, intervalMs: duration, timeoutMs: duration })],
      "give a command, false, or { command, intervalMs, timeoutMs }",
    )
    .optional(),
  startTimeoutMs: duration,
  dependsOn: z
    .union(
      [z.array(name), z.record(name, z.enum(["started", "healthy", "completed"]))],
      'give a list of services, or for each "started", "healthy" or "completed"',
    )
    .optional(),
  aliases: names,
  networks: names,
  files: z
    .array(
      z.union(
        [
          optionsObject({ from: inProject, to }),
          optionsObject({ hostPath: name, to }),
          optionsObject({ content: z.string(), to, mode: z.number().int().min(0).max(0o777).optional() }),
        ],
        'give an absolute "to", and one of "from" (inside the project), "hostPath" and "content"',
      ),
    )
    .optional(),
  callers: z.enum(["local", "remote"]).optional(),
  shareLog: z.boolean().optional(),
  limits: optionsObject(limitsShape).optional(),
});

export const serviceNetworkSchema = optionsObject({ networks: names, aliases: names, ports: z.array(port).optional() });

const schema = optionsObject({
  backend: z.enum(["auto", "wasm", "docker", "kubernetes"]).optional(),
  image: name.optional(),
  dockerfile: name.optional(),
  build: build.optional(),
  runtime: name.optional(),
  user: z.enum(["agent", "root"]).optional(),
  limits: optionsObject({ ...limitsShape, lifetimeMs: duration }).optional(),
  env: environmentSchema.optional(),
  include: names,
  hide: names,
  setup: optionsObject({ command: name, allowedDomains: names, refresh: z.boolean().optional() }).optional(),
  services: z.record(name, serviceSchema).optional(),
  seed: name.optional(),
  serviceNetwork: serviceNetworkSchema.optional(),
  network: optionsObject({
    allowedDomains: names,
    deniedDomains: names,
    hosts: z.record(name, name).optional(),
    askDomain: z.custom<AskDomain>((value) => typeof value === "function", "give a function").optional(),
    // The sandbox has a loopback of its own, on which it can always listen.
    allowLocalBinding: z.boolean().optional(),
    allowUnixSockets: z.array(z.string()).max(0, "no socket of the host is shared with the sandbox").optional(),
    allowAllUnixSockets: z.literal(false, "no socket of the host is shared with the sandbox").optional(),
    httpProxyPort: refused("set HTTPS_PROXY on the host instead"),
    socksProxyPort: refused("set HTTPS_PROXY on the host instead"),
  }).optional(),
  secrets: z.record(name, optionsObject({ value: name, domains: z.array(name).min(1) })).optional(),
  wasm: optionsObject({ programs: z.record(name, name).optional() }).optional(),
  kubernetes: optionsObject({
    context: name.optional(),
    namespace: name.optional(),
    networkIsolation: z.enum(["policy", "interface"]).optional(),
    registry: name.optional(),
  }).optional(),

  enabled: z.literal(true, "the sandbox cannot be switched off").optional(),
  failIfUnavailable: z.boolean().optional(),
  autoAllowBashIfSandboxed: z.boolean().optional(),
  allowUnsandboxedCommands: z.literal(false, NO_HOST_COMMANDS).optional(),
  excludedCommands: z.array(z.string()).max(0, NO_HOST_COMMANDS).optional(),
  filesystem: refused('the sandbox sees only a copy of the folder; use "hide" and "include"'),
  ignoreViolations: refused("there are no violations to ignore"),
  enableWeakerNestedSandbox: z.literal(false, "there is no weaker sandbox").optional(),
});

/** Throws on an unknown or unsound option, and fills in the default limits. */
export function checkSandboxOptions(options: SandboxOptions = {}): SandboxConfig {
  const { network, ...checked } = parseOptions(schema, options, "sandbox");
  const limits = Object.entries(checked.limits ?? {}).filter(([, value]) => value !== undefined);
  const config: SandboxConfig = {
    ...checked,
    network: network && {
      allowedDomains: network.allowedDomains,
      deniedDomains: network.deniedDomains,
      hosts: network.hosts,
    },
    askDomain: network?.askDomain,
    limits: { ...DEFAULT_LIMITS, ...Object.fromEntries(limits) },
    askedLimits: Object.fromEntries(limits),
  };
  checkNetworkOptions(config);
  checkServices(config);
  if (config.setup) config.network = setupNetworks(config.network, config.setup.allowedDomains).after;
  if (config.image && config.dockerfile) {
    throw new CofferdamError("invalid_input", 'sandbox: give either "image" or "dockerfile", not both.');
  }
  if (config.build && !config.dockerfile)
    throw new CofferdamError("invalid_input", 'sandbox: "build" needs "dockerfile".');
  return config;
}
