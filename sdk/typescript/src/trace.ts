import { createRequire } from "node:module";

type Api = typeof import("@opentelemetry/api");

// The library keeps its state in a global, so this copy sees the spans that any other has started.
function loadApi(): Api | undefined {
  try {
    return createRequire(import.meta.url)("@opentelemetry/api") as Api;
  } catch {
    return undefined;
  }
}

const api = loadApi();

/** The current OpenTelemetry span, if that library is installed and the span is valid. */
export function currentSpan(): { traceId: string; spanId: string } | undefined {
  const span = api?.trace.getSpanContext(api.context.active());
  return span && api?.trace.isSpanContextValid(span) ? { traceId: span.traceId.toLowerCase(), spanId: span.spanId.toLowerCase() } : undefined;
}
