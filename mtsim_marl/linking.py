"""Making machine code once, for an entry point together with all that it calls.

Left alone, numba optimises and assembles every function along with all its callees. The deepest
rules then go through that ten times over, which more than doubles the time of a first run.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class PartCompiler(Compiler):
    """For a function that only compiled code calls. It stops short of machine code."""

    def __init__(self, typing: Any, target: Any, _library: None, *rest: Any) -> None:
        super().__init__(typing, target, _Part(target.codegen(), "part"), *rest)


class WholeCompiler(Compiler):
    """For a function that Python calls."""

    def __init__(self, typing: Any, target: Any, _library: None, *rest: Any) -> None:
        super().__init__(typing, target, _Whole(target.codegen(), "whole"), *rest)
        self.state.library.enable_object_caching()


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """numba would also set up its passes for each function that is only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes = self._new_passes()
                passes.getFunctionPassManager().run(function, passes)

    def _new_passes(self) -> Any:
        # The loops are over a few symbols or rows, too few to gain by unrolling or vectors.
        options = binding.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = options.loop_unrolling = options.loop_interleaving = False
        options.slp_vectorization = True  # for neighbouring fields
        return binding.create_pass_builder(self._codegen._tm, options)


class _Part(_Library):
    # With no machine code, there is no place in memory to tell of its Python environment.
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """Its own code and that of all its callees, each once."""
        joined, found = JITCodeLibrary(self._codegen, self.name), [self]
        for library in found:
            if isinstance(library, _Part):
                callees = dict.fromkeys(library._linking_libraries)
                found += [callee for callee in callees if callee not in found]
                joined._final_module.link_in(library._final_module, preserve=True)
        for library in found:  # last, since numba's own are dropped unless something calls them
            if not isinstance(library, _Part):
                joined._final_module.link_in(library._get_module_for_linking(), preserve=True)
        joined._finalized = True
        return joined._get_module_for_linking()


class _Whole(_Library):
    def _optimize_final_module(self) -> None:
        """Callees become private, so that a call passes only those arrays that the callee uses."""
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        passes = self._new_passes()  # once, where numba makes two passes
        passes.getModulePassManager().run(self._final_module, passes)
