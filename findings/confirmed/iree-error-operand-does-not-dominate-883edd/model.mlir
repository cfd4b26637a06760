module {
  func.func @graph(%arg0: !torch.vtensor<[2,1,1],f32>, %arg1: !torch.vtensor<[2,1,4],f32>) -> !torch.vtensor<[2,3],si64> attributes {torch.onnx_meta.ir_version = 8 : si64, torch.onnx_meta.opset_version = 18 : si64, torch.onnx_meta.producer_name = "equifuzz", torch.onnx_meta.producer_version = ""} {
    %0 = torch.operator "onnx.Constant"() {torch.onnx.value = dense_resource<c0_3> : tensor<1xsi64>} : () -> !torch.vtensor<[1],si64> 
    %none = torch.constant.none
    %1 = torch.operator "onnx.NonMaxSuppression"(%arg1, %arg0, %0) : (!torch.vtensor<[2,1,4],f32>, !torch.vtensor<[2,1,1],f32>, !torch.vtensor<[1],si64>) -> !torch.vtensor<[2,3],si64> 
    return %1 : !torch.vtensor<[2,3],si64>
  }
}

{-#
  dialect_resources: {
    builtin: {
      c0_3: "0x080000000100000000000000"
    }
  }
#-}
