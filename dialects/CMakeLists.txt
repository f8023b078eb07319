function(ftc_dialect name stem)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set(source ${name}/${stem}Ops.td)
  ftc_tablegen(${source} ${name}/${stem}Dialect.h.inc -gen-dialect-decls -dialect=${name})
  ftc_tablegen(${source} ${name}/${stem}Dialect.cpp.inc -gen-dialect-defs -dialect=${name})
  ftc_tablegen(${source} ${name}/${stem}Ops.h.inc -gen-op-decls)
  ftc_tablegen(${source} ${name}/${stem}Ops.cpp.inc -gen-op-defs)
endfunction()

ftc_dialect(model Model)
ftc_dialect(loss Loss)
ftc_dialect(optimizer Optimizer)
ftc_dialect(sharding Sharding)
ftc_dialect(exec Exec)
ftc_tablegen(exec/ExecOps.td exec/ExecAttrs.h.inc -gen-attrdef-decls)
ftc_tablegen(exec/ExecOps.td exec/ExecAttrs.cpp.inc -gen-attrdef-defs)
ftc_tablegen(model/ModelOps.td model/ModelEnums.h.inc -gen-enum-decls)
ftc_tablegen(model/ModelOps.td model/ModelEnums.cpp.inc -gen-enum-defs)
ftc_tablegen(model/ModelBase.td model/ModelTypes.h.inc -gen-typedef-decls)
ftc_tablegen(model/ModelBase.td model/ModelTypes.cpp.inc -gen-typedef-defs)
ftc_tablegen(model/ModelBase.td model/ModelInterfaces.h.inc -gen-op-interface-decls)
ftc_tablegen(model/ModelBase.td model/ModelInterfaces.cpp.inc -gen-op-interface-defs)

ftc_library(ftc_dialects MLIR SOURCES
  exec/ExecOps.cpp
  exec/KernelSchedule.cpp
  loss/LossOps.cpp
  model/Builder.cpp
  model/Gradients.cpp
  model/ImageOps.cpp
  model/Locations.cpp
  model/ModelOps.cpp
  model/ModelTypes.cpp
  model/Verifiers.cpp
  optimizer/OptimizerOps.cpp
  sharding/ShardingOps.cpp)
