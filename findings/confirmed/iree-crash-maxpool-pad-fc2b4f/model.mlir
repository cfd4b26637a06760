module {
  func.func @graph(%arg0: !torch.vtensor<[1,1,1,2],f32>, %arg1: !torch.vtensor<[8],si64>) -> !torch.vtensor<[1,1,1,2],f32> attributes {torch.onnx_meta.ir_version = 11 : si64, torch.onnx_meta.opset_version = 23 : si64, torch.onnx_meta.producer_name = "equifuzz", torch.onnx_meta.producer_version = ""} {
    %none = torch.constant.none
    %0 = torch.operator "onnx.Pad"(%arg0, %arg1) : (!torch.vtensor<[1,1,1,2],f32>, !torch.vtensor<[8],si64>) -> !torch.vtensor<[?,?,?,?],f32> 
    %1 = torch.operator "onnx.MaxPool"(%0) {torch.onnx.kernel_shape = [3 : si64, 2 : si64]} : (!torch.vtensor<[?,?,?,?],f32>) -> !torch.vtensor<[1,1,1,2],f32> 
    return %1 : !torch.vtensor<[1,1,1,2],f32>
  }
}
