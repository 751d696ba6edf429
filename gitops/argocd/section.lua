-- The health of a Frontend, Backend, Listen or Resolver.
local status = obj.status or {}

-- A refusal does not advance observedGeneration, so an Error counts whatever the generation.
if status.phase == "Error" then
  return { status = "Degraded", message = status.error }
elseif status.phase == "Active" and status.observedGeneration == obj.metadata.generation then
  return { status = "Healthy" }
end
return { status = "Progressing", message = "Not applied yet, or selected by no Instance" }
