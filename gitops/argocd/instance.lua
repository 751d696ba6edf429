-- The health of an Instance. An automatic gate is not in Git, so its refusal must show here.
local status = obj.status or {}
local cause = status.error or ""

-- The operator shows every refusal as an Error, but these ones do not mean that the change is wrong.
local temporary = {
  { "denied the request: the change is being checked", "Progressing" },
  { "denied the request: the change could not be checked", "Progressing" },
  { "denied the request: held: the ConfigGate waits", "Progressing" },
  { "denied the request: held: the ConfigGate is suspended", "Suspended" },
}

if status.phase == "Error" then
  for _, known in ipairs(temporary) do
    if string.find(cause, known[1], 1, true) then
      return { status = known[2], message = cause }
    end
  end
end

-- The status has no observedGeneration, so the gate says which generation the phase speaks of.
local settled = (obj.metadata.annotations or {})["haproxy-preflight.dev/settled-generation"]
if settled ~= nil and settled ~= string.format("%d", obj.metadata.generation) then
  return { status = "Progressing", message = "This spec is neither live nor refused yet" }
elseif status.phase == "Running" then
  return { status = "Healthy" }
elseif status.phase == "Error" then
  return { status = "Degraded", message = cause }
end
return { status = "Progressing", message = status.error or "Not applied yet" }
